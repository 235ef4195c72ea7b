"""Models that keep state from call to call, and a sound to feed them."""

import math

import torch
from torch import nn

RATE, HOP = 16_000, 128


def speech_like(seconds, seed):
    """A voice whose pitch glides and whose loudness swells, over noise."""
    time = torch.arange(int(seconds * RATE)) / RATE
    phase = 2 * math.pi * (140 + 50 * torch.sin(2.3 * time + seed)).cumsum(0) / RATE
    voice = sum(torch.sin(k * phase) / k for k in range(1, 12)) * (0.6 + 0.4 * torch.sin(9 * time + seed))
    return 0.2 * voice + 0.02 * torch.randn(time.shape, generator=torch.Generator().manual_seed(seed))


class CausalConv(nn.Module):
    def __init__(self, inputs, outputs, kernel, stride=1, groups=1):
        super().__init__()
        self.conv = nn.Conv1d(inputs, outputs, kernel, stride, groups=groups)
        self.register_buffer("past", torch.zeros(1, inputs, kernel - stride))

    def forward(self, x):
        both = torch.cat([self.past, x], 2)
        self.past.copy_(both[:, :, -self.past.shape[2] :])
        return self.conv(both)


def wake_word():
    layers = [nn.Unflatten(1, (1, HOP)), CausalConv(1, 16, 64, 32), nn.ReLU()]
    for kernel in 5, 9, 15:
        layers += [CausalConv(16, 16, kernel, groups=16), nn.Conv1d(16, 16, 1), nn.ReLU()]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(64, 4))
    for layer in model.modules():
        if isinstance(layer, nn.Conv1d):
            nn.init.kaiming_normal_(layer.weight)
    return model


class Denoiser(nn.Module):
    """Masks the spectrum of the last two hops, and overlaps the results."""

    def __init__(self):
        super().__init__()
        self.encode, self.gru, self.decode = (
            nn.Linear(HOP + 1, 48),
            nn.GRU(48, 48, batch_first=True),
            nn.Linear(48, HOP + 1),
        )
        self.register_buffer("window", torch.hann_window(2 * HOP).sqrt())
        self.register_buffer("past", torch.zeros(1, HOP))
        self.register_buffer("tail", torch.zeros(1, HOP))
        self.register_buffer("hidden", torch.zeros(1, 1, 48))

    def forward(self, x):
        frame = torch.cat([self.past, x], 1)
        spectrum = torch.stft(frame, 2 * HOP, HOP, window=self.window, center=False, return_complex=True).mT
        features, hidden = self.gru(self.encode(spectrum.abs().log1p()).relu(), self.hidden)
        clean = torch.fft.irfft(spectrum * self.decode(features).sigmoid())[0] * self.window
        result = self.tail + clean[:, :HOP]
        for buffer, value in (self.past, x), (self.tail, clean[:, HOP:]), (self.hidden, hidden):
            buffer.copy_(value)
        return result
