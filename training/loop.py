"""The optimisation loop that every fine-tuning shares."""

import random
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

T = TypeVar("T")


def batches_by_length(items: Sequence[T], length: Callable[[T], int], size: int, seed: int) -> list[list[T]]:
    """Shuffled batches of items of about one length: padding would cost as much as the text."""
    generator = random.Random(seed)
    ordered = sorted(items, key=lambda item: length(item) + 2 * generator.random())
    batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    generator.shuffle(batches)
    return batches


def padded(rows: Sequence[Sequence[int]], padding: int) -> tuple[Tensor, Tensor]:
    ids = nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=padding)
    return ids, (torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]).long()


def bf16_if_fast() -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16")))


def optimise(model: nn.Module, batches: Sequence[T], loss_of: Callable[[T], Tensor], rate: float) -> None:
    """AdamW over the trainable parameters, warming up and then decaying linearly to nothing."""
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, lr=rate, weight_decay=0.01, fused=True)
    steps = len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.04 * steps + 1), 1.0, (steps - step) / (0.7 * steps))
    )
    console, losses = Console(stderr=True), []
    model.train()
    for step, batch in enumerate(track(batches, "Training", console=console), start=1):
        loss = loss_of(batch)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if step % max(1, steps // 40) == 0:
            console.log(f"step {step} of {steps}: loss {sum(losses) / len(losses):.4f}")
            losses.clear()
    model.eval()
