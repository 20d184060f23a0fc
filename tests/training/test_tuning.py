import pytest
import torch
from torch import nn

from exporters.modules.changes import load_changes, save_changes
from training.loop import optimise


def untuned():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))


def tuned(checkpoint=None, stop_at=None):
    model, seen = untuned(), []

    def loss(number):
        if number == stop_at:
            raise InterruptedError
        seen.append(number)
        return (model(torch.full((1, 4), number / 80)) - 1).square().sum()

    optimise(model, range(80), loss, 0.01, checkpoint)
    return model, seen


def test_an_interrupted_run_resumes_and_ends_as_a_whole_one_does(tmp_path):
    with pytest.raises(InterruptedError):
        tuned(tmp_path / "checkpoint", stop_at=31)
    resumed, seen = tuned(tmp_path / "checkpoint")
    assert seen == list(range(30, 80))
    torch.testing.assert_close(resumed.state_dict(), tuned()[0].state_dict())


def test_stored_changes_give_back_the_tuned_model(tmp_path):
    (model, _), loaded = tuned(), untuned()
    save_changes(model, loaded.state_dict(), tmp_path / "changes")
    load_changes(loaded, tmp_path / "changes")
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0.002, rtol=0)
