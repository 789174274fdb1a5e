"""PyTorch: ``baddbmm`` over the members, with its fused Adam."""

from collections.abc import Callable

import torch

from ..job import ADAM_RATE, Job, Predict
from ..race import CORES


def prepare(job: Job) -> Callable[[], Predict]:
    """Return the call to time."""
    torch.set_num_threads(CORES)
    X, y = map(torch.from_numpy, job.data)
    orders, start = torch.from_numpy(job.orders()).long(), job.start()

    def run() -> Predict:
        layers = [
            [torch.tensor(array, requires_grad=True) for array in one] for one in start
        ]
        adam = torch.optim.Adam(
            [array for one in layers for array in one], ADAM_RATE, fused=True
        )
        for epoch in orders.unbind(1):
            for rows in epoch.split(job.batch_size, dim=1):
                z = X[rows]
                for i, (weights, biases) in enumerate(layers):
                    z = torch.baddbmm(
                        biases.unsqueeze(1), z.relu() if i else z, weights
                    )
                loss = torch.nn.functional.cross_entropy(
                    z.flatten(0, 1), y[rows].flatten()
                )
                adam.zero_grad()
                (loss * job.n_members).backward()
                adam.step()
        return job.predictor(
            [(w.detach().numpy(), b.detach().numpy()) for w, b in layers]
        )

    return run
