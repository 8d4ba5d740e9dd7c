"""Small networks that learn to redraw aligned faces, and so leave the traces that a swapper does.

Pictures are N x 3 x size x size here, from -1 to 1.
"""

import itertools
import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from facevet.core.progress import track
from facevet.learning.deep.batches import computing_in

_WIDTHS = 32, 64, 128, 256
_BATCH, _LEARNING_RATE = 64, 1e-3
_PLAIN_SHARE = 0.2
"""Of the steps. A critic only confuses a network that can't draw a face yet."""


class Design(NamedTuple):
    size: int
    halvings: int
    code_channels: int
    upsampling: str
    coarsest_input: int
    """It learns to draw the whole face from one that was reduced as far as this."""
    adversarial: bool
    corrects: bool = False
    """Whether it draws only what its input lacks."""


DESIGNS = {
    "autoencoder": Design(96, 3, 5, "shuffle", 96, adversarial=False),
    "gan": Design(128, 3, 8, "bilinear", 64, adversarial=True),
    "restorer": Design(192, 3, 32, "nearest", 40, adversarial=True, corrects=True),
}


class Autoencoder(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        steps = list(itertools.pairwise(_WIDTHS[: design.halvings + 1]))
        widest = steps[-1][1]
        self.encoder = nn.Sequential(
            _layer(3, _WIDTHS[1], stride=2),
            *(_layer(narrow, wide, stride=2) for narrow, wide in steps[1:]),
            _Residual(widest),
            nn.Conv2d(widest, design.code_channels, 1),
        )
        self.decoder = nn.Sequential(_layer(design.code_channels, widest))
        for narrow, wide in reversed(steps):
            self.decoder.extend([_Residual(wide), _doubling(wide, narrow, design.upsampling)])
        self.decoder.append(_silent(_WIDTHS[0], 3))

    def forward(self, faces: Tensor) -> Tensor:
        drawn = self.decoder(self.encoder(faces))
        return faces + drawn if self.design.corrects else drawn


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(_layer(width, width), _silent(width, width))

    def forward(self, values: Tensor) -> Tensor:
        return values + super().forward(values)


def _layer(before: int, after: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, 2 + stride, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.LeakyReLU(0.2, inplace=True))


def _silent(before: int, after: int) -> nn.Module:
    """It starts at zero, which makes a short training much quicker."""
    convolution = nn.Conv2d(before, after, 3, padding=1)
    nn.init.zeros_(convolution.weight)
    return convolution


def _doubling(before: int, after: int, upsampling: str) -> nn.Module:
    if upsampling == "shuffle":
        return nn.Sequential(_layer(before, 4 * after), nn.PixelShuffle(2))
    return nn.Sequential(nn.Upsample(scale_factor=2, mode=upsampling), _layer(before, after))


class _Critic(nn.ModuleList):
    """Tells real patches from drawn ones (Isola et al. 2017). It gives every layer's output."""

    def __init__(self) -> None:
        widths = itertools.pairwise((3, 64, 128, 256))
        layers = [*(nn.Conv2d(*pair, 4, 2, 1) for pair in widths), nn.Conv2d(256, 1, 3, padding=1)]
        super().__init__(map(spectral_norm, layers))

    def forward(self, faces: Tensor) -> list[Tensor]:
        outputs = [self[0](faces)]
        for layer in list(self)[1:]:
            outputs.append(layer(functional.leaky_relu(outputs[-1], 0.2)))
        return outputs


def fit_autoencoder(network: Autoencoder, faces: Tensor, steps: int, numbers: torch.dtype) -> None:
    """`faces` are N x side x side x 3 levels, on the network's device."""
    design, device = network.design, faces.device
    critic = _Critic().to(device, memory_format=torch.channels_last)
    own_weights, critic_weights = list(network.parameters()), list(critic.parameters())
    groups = [{"params": own_weights}, {"params": critic_weights}]
    optimiser = torch.optim.Adam(groups, _LEARNING_RATE, (0.5, 0.99), fused=device.type != "mps")
    for step in track(range(steps), "Learning to redraw faces", steps):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(1, 3 * (1 - step / steps))
        optimiser.zero_grad()
        chosen = torch.randint(len(faces), (min(_BATCH, len(faces)),), device=device)
        real = scaled(_varied(as_planes(faces[chosen])), design.size)
        is_adversarial = design.adversarial and step >= _PLAIN_SHARE * steps
        with computing_in(numbers, device):
            drawn = network(degraded(real, design))
            loss = 10 * functional.l1_loss(drawn, real)
            for axis in 2, 3:  # Edges count again, or eyes and teeth would melt away.
                loss += 10 * functional.l1_loss(drawn.diff(dim=axis), real.diff(dim=axis))
            if is_adversarial:
                outputs = [one.float().chunk(2) for one in critic(torch.cat([real, drawn]))]
                *features, (of_real, of_drawn) = outputs
                loss += sum(functional.l1_loss(own, one.detach()) for one, own in features)
                loss -= 0.7 * of_drawn.mean()
                hinge = (1 - of_real).relu().mean() + (1 + of_drawn).relu().mean()
        if is_adversarial:
            hinge.backward(inputs=critic_weights, retain_graph=True)
        loss.backward(inputs=own_weights)
        optimiser.step()
    network.eval()


def as_planes(levels: Tensor) -> Tensor:
    return levels.permute(0, 3, 1, 2) / 127.5 - 1


def scaled(faces: Tensor, size: int) -> Tensor:
    mode = "bilinear" if size < faces.shape[-1] else "bicubic"
    planes = functional.interpolate(faces.float(), size, mode=mode, antialias=mode == "bilinear")
    return planes.contiguous(memory_format=torch.channels_last)


def degraded(faces: Tensor, design: Design) -> Tensor:
    """Reduced and noisy, so that the network must invent the detail."""
    coarsest, finest = design.coarsest_input, min(2.5 * design.coarsest_input, design.size)
    small = scaled(faces, round(coarsest * (finest / coarsest) ** torch.rand(()).item()))
    return scaled(small + torch.randn_like(small) * _each(small, 0, 0.06), design.size)


def _varied(faces: Tensor) -> Tensor:
    """Mirrored, moved and lit anew: a few thousand faces are soon learned by heart."""
    turn, zoom, mirror, x, y = (_each(faces, -1, 1).flatten() for _ in range(5))
    turn, zoom, mirror = turn * math.radians(6), 0.95 + 0.05 * zoom, mirror.sign()
    cos, sin = turn.cos() * zoom, turn.sin() * zoom
    matrices = torch.stack([cos * mirror, -sin, x / 25, sin * mirror, cos, y / 25], 1)
    grid = functional.affine_grid(matrices.view(-1, 2, 3), faces.shape, align_corners=False)
    faces = functional.grid_sample(faces, grid, "bicubic", "reflection", align_corners=False)
    return ((faces + 1) * _each(faces, 0.6, 1.15) - 1).clamp(-1, 1)


def _each(faces: Tensor, low: float, high: float) -> Tensor:
    return torch.empty(len(faces), 1, 1, 1, device=faces.device).uniform_(low, high)
