"""FANN's incremental training through ctypes, a thread for each core.

It trains on each bag in the order drawn, and so is spared our shuffling.
"""

import ctypes
import ctypes.util
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, c_float, c_int, c_uint, c_void_p

import numpy as np
import pytest

from ..job import TEXTBOOK_MOMENTUM, TEXTBOOK_RATE, Job, Predict
from ..race import CORES

INCREMENTAL, LINEAR_ERROR, SIGMOID = 0, 0, 3  # from fann_data.h
STEEPNESS = 0.5  # FANN's sigmoid is 1 / (1 + exp(-2 steepness x))


class TrainData(ctypes.Structure):
    """``struct fann_train_data``, whose rows lie in one block each."""

    _fields_ = (
        ("error", c_int),
        ("error_log", c_void_p),
        ("error_text", c_void_p),
        ("counts", c_uint * 3),
        ("inputs", POINTER(c_void_p)),
        ("outputs", POINTER(c_void_p)),
    )


def load() -> ctypes.CDLL:
    """Open the float32 library, or skip."""
    if (name := ctypes.util.find_library("floatfann")) is None:
        pytest.skip("FANN is not installed (Debian: libfann2)")
    fann = ctypes.CDLL(name)
    fann.fann_create_standard_array.restype = c_void_p
    fann.fann_create_train.restype = POINTER(TrainData)
    fann.fann_run.restype = POINTER(c_float)
    return fann


def make_network(fann: ctypes.CDLL, job: Job) -> c_void_p:
    """Set up the textbook network."""
    sizes = job.sizes
    net = c_void_p(
        fann.fann_create_standard_array(len(sizes), (c_uint * len(sizes))(*sizes))
    )
    fann.fann_set_training_algorithm(net, INCREMENTAL)
    fann.fann_set_train_error_function(net, LINEAR_ERROR)
    for layers in ("hidden", "output"):
        getattr(fann, f"fann_set_activation_function_{layers}")(net, SIGMOID)
        getattr(fann, f"fann_set_activation_steepness_{layers}")(
            net, c_float(STEEPNESS)
        )
    fann.fann_set_learning_rate(net, c_float(TEXTBOOK_RATE))
    fann.fann_set_learning_momentum(net, c_float(TEXTBOOK_MOMENTUM))
    fann.fann_randomize_weights(net, c_float(-job.init_range), c_float(job.init_range))
    return net


def prepare(job: Job) -> Callable[[], Predict]:
    """Return the call to time."""
    fann, (X, y), n_classes = load(), job.data, job.sizes[-1]
    targets, bags = np.eye(n_classes, dtype=np.float32)[y], job.bags()

    def train(bag: np.ndarray) -> c_void_p:
        net = make_network(fann, job)
        data = fann.fann_create_train(len(bag), job.sizes[0], n_classes)
        for rows, block in (
            (X[bag], data.contents.inputs),
            (targets[bag], data.contents.outputs),
        ):
            ctypes.memmove(block[0], rows.ctypes.data, rows.nbytes)
        fann.fann_train_on_data(net, data, job.epochs, 0, c_float(-1))
        fann.fann_destroy_train(data)
        return net

    def classify(net: c_void_p, row: np.ndarray) -> int:
        return int(np.argmax(fann.fann_run(net, c_void_p(row.ctypes.data))[:n_classes]))

    def run() -> Predict:
        with ThreadPoolExecutor(CORES) as pool:
            nets = list(pool.map(train, bags))
        return lambda X: np.array([[classify(net, row) for row in X] for net in nets])

    return run
