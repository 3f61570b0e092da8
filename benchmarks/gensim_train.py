"""A gensim script: `gensim_train.py file|lists CORPUS OUT.bin 'JSON keywords'`. `file` is gensim's fastest mode."""

import json
import sys

from gensim.models import FastText, Word2Vec
from gensim.models.fasttext import save_facebook_model

if __name__ == "__main__":
    form, corpus, output, keywords = *sys.argv[1:4], json.loads(sys.argv[4])
    with open(corpus, encoding="utf-8") as file:
        keywords |= {"sentences": [line.split() for line in file]} if form == "lists" else {"corpus_file": corpus}
    if "bucket" in keywords:
        save_facebook_model(FastText(**keywords), output)
    else:
        Word2Vec(**keywords).wv.save_word2vec_format(output, binary=True)
