"""gensim as a whole process, in its fastest mode: `gensim_train.py CORPUS OUT.bin 'JSON keywords of Word2Vec'`."""

import json
import sys

from gensim.models import Word2Vec

if __name__ == "__main__":
    corpus, output, keywords = sys.argv[1:]
    Word2Vec(corpus_file=corpus, **json.loads(keywords)).wv.save_word2vec_format(output, binary=True)
