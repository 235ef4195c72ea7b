"""Trains the bundled example that listens to a stream, and writes it with two recordings as a project.

The sound is made here: short notes of three pitches, with noise between them. The model says which note came last.
"""

import json
import math
import wave

import numpy as np
import torch
from torch import nn

from tools.make_examples import EXAMPLES
from tools.torch_models import save

RATE, FRAME = 16_000, 32
PITCHES = torch.tensor([1047.0, 1568.0, 2637.0])
NOTE_FRAMES, FRAMES_TO_NEXT_NOTE = 6, 25
LAYERS, HIDDEN = 2, 8


def recordings(count: int, notes: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Frames of 16-bit sound, and for each frame the note that was last played."""
    played = torch.randint(len(PITCHES), (count, notes, 1))
    time = torch.arange(FRAMES_TO_NEXT_NOTE * FRAME) / RATE
    phase = 2 * math.pi * (PITCHES[played] * time + torch.rand(count, notes, 1))
    sound = (0.15 + 0.5 * torch.rand(count, notes, 1)) * phase.sin() * (time < NOTE_FRAMES * FRAME / RATE)
    frames = (32768 * (sound + 0.03 * torch.randn_like(sound))).to(torch.int16).reshape(count, -1, FRAME)
    return frames, played.expand(-1, -1, FRAMES_TO_NEXT_NOTE).reshape(count, -1)


class Notes(nn.Module):
    """Each call takes one frame, and a buffer carries the GRU's state to the next."""

    hidden: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Linear(FRAME, 12, bias=False)
        self.gru = nn.GRU(12, HIDDEN, LAYERS, batch_first=True)
        self.classifier = nn.Linear(HIDDEN, len(PITCHES))
        self.register_buffer("hidden", torch.zeros(LAYERS, 1, HIDDEN))

    def listen(self, frames: torch.Tensor, hidden: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
        states, last = self.gru(self.filters(frames.to(torch.float32) * (1 / 32768)).abs(), hidden)
        return self.classifier(states), last

    def forward(self, frame: torch.Tensor) -> torch.Tensor:
        scores, last = self.listen(frame, self.hidden)
        self.hidden.copy_(last)
        return scores.flatten(1)


def trained() -> nn.Module:
    model = Notes()
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(150):
        frames, labels = recordings(32, 3)
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(model.listen(frames, None)[0].mT, labels))
        optimizer.step()
    return model.eval()


def write_sound(name: str, frames: torch.Tensor) -> None:
    with wave.open(str(EXAMPLES / name), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(frames.numpy().tobytes())


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = trained()
    frames, labels = recordings(2, 12)
    with torch.no_grad():
        save(torch.export.export(model, (frames[:1, :1].clone(),)), EXAMPLES / "notes.pt2")
    write_sound("notes_calibration.wav", frames[0])
    write_sound("notes_test.wav", frames[1])
    np.save(EXAMPLES / "notes_labels.npy", labels[1].numpy())
    project = {
        "format": 1,
        "model": "notes.pt2",
        "target": "ethos-u55-128",
        "calibration": "notes_calibration.wav",
        "evaluation": "notes_test.wav",
        "labels": "notes_labels.npy",
        "sequence": True,
    }
    (EXAMPLES / "notes.json").write_text(json.dumps(project, indent=2) + "\n")


if __name__ == "__main__":
    main()
