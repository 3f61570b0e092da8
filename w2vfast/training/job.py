"""A training job, from top to bottom."""

from w2vfast.formats.model import TrainedModel
from w2vfast.training.context import Job, opened
from w2vfast.training.loop import train
from w2vfast.training.planning import plan
from w2vfast.training.reading import read
from w2vfast.training.writing import write


def run(job: Job) -> TrainedModel:
    """Run the job, and return the model, whose matrix may still be in 16 bits."""
    with opened(job) as context:
        inputs = read(context)  # the settings, the corpus as ids, and any model to start from
        planned = plan(inputs, context)  # the rows, the files, the first weights and a trainer
        del inputs  # the old model may be large
        weights = train(planned, context)  # the epochs, with checkpoints between their rounds
        return write(weights, planned, context)  # the model, in its files
