"""The locations of a feature pyramid, numbered level by level and row by row."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

STRIDES = (8, 16, 32, 64, 128)


class Grid(NamedTuple):
    points: Tensor  # (..., 2): x, y in input pixels
    strides: Tensor  # (..., 1): the unit in which distances and sigmas are predicted

    def at(self, locations: Tensor) -> "Grid":
        return Grid(self.points[locations], self.strides[locations])

    def boxes(self, distances: Tensor) -> Tensor:
        """From (..., 4) distances to the left, top, right and bottom."""
        near, far = (distances * self.strides).chunk(2, dim=-1)
        return torch.cat([self.points - near, self.points + far], dim=-1)

    def distances(self, boxes: Tensor) -> Tensor:
        near, far = boxes.chunk(2, dim=-1)
        return torch.cat([self.points - near, far - self.points], dim=-1) / self.strides


def grid_of(levels: Sequence[Tensor]) -> Grid:
    """The (L,) locations of (B, C, H, W) maps."""
    height, width = (side * STRIDES[0] for side in levels[0].shape[-2:])
    points, strides = [], []
    for level, stride in zip(levels, STRIDES, strict=True):
        rows, columns = level.shape[-2:]
        # torchvision's spacing, which its weights were trained with. It is less than the stride
        # on a level that does not divide the image.
        x = torch.arange(columns, device=level.device) * (width // columns)
        y = torch.arange(rows, device=level.device) * (height // rows)
        points.append(torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1).flatten(0, 1))
        strides.append(torch.full((rows * columns, 1), stride, device=level.device))
    return Grid(torch.cat(points).float(), torch.cat(strides).float())


def flattened(levels: Sequence[Tensor]) -> Tensor:
    """(B, C, H, W) maps as one (B, L, C) table."""
    return torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in levels], dim=1)


def rows_at(table: Tensor, locations: Tensor) -> Tensor:
    """(B, ..., C): the rows of a (B, L, C) table at each image's (B, ...) locations."""
    images, count, width = table.shape
    first_rows = torch.arange(images, device=table.device)[:, None] * count
    rows = (locations.flatten(1) + first_rows).flatten()
    return table.reshape(-1, width).index_select(0, rows).view(*locations.shape, width)


class Patches:
    """The 3x3 neighbourhoods of (B, N) locations: all that a last convolution reads there."""

    def __init__(self, levels: Sequence[Tensor], locations: Tensor) -> None:
        tables, first = [], 0
        for level in levels:
            rows, columns = level.shape[-2:]
            numbers = torch.arange(first, first + rows * columns, device=level.device)
            padded = functional.pad(numbers.view(rows, columns), (1, 1, 1, 1), value=-1)
            shifts = [padded[y : y + rows, x : x + columns] for y in range(3) for x in range(3)]
            tables.append(torch.stack(shifts, dim=2).flatten(0, 1))
            first = first + rows * columns
        neighbours = torch.cat(tables)[locations]
        self.locations = neighbours.clamp(min=0)  # (B, N, 9)
        self._is_inside = (neighbours >= 0)[..., None]

    def of(self, table: Tensor) -> Tensor:
        """(B, N, 9, C) from a (B, L, C) table."""
        return self.zero_padded(rows_at(table, self.locations))

    def zero_padded(self, values: Tensor) -> Tensor:
        return values * self._is_inside.to(values.dtype)
