"""A convolution that trains through the Fourier transform, where a wide filter costs no more than a narrow one."""

import torch
from torch import Tensor, fft, nn


class SpectralConv2d(nn.Conv2d):
    """A valid convolution with a stride of 1. It gives `nn.Conv2d`'s numbers, and is exported as one."""

    def forward(self, pictures: Tensor) -> Tensor:
        # The CPU's transform has no 16-bit form, and a GPU picks its own algorithm.
        if not self.training or not pictures.is_cpu or torch.is_autocast_enabled("cpu"):
            return super().forward(pictures)
        assert self.bias is not None
        size, kernel = pictures.shape[2:], self.kernel_size[0]
        # Each filter's spectrum is a sum over its few taps, which is cheaper than padding it to the pictures' size.
        taps = fft.rfft2(torch.eye(kernel**2).view(-1, kernel, kernel), s=size).conj().permute(1, 2, 0)
        filters = torch.tensordot(taps, self.weight.flatten(2).permute(2, 1, 0).to(taps.dtype), dims=1)
        spectra = fft.rfft2(pictures.permute(2, 3, 0, 1), dim=(0, 1)).contiguous()
        wrapped = fft.irfft2(spectra @ filters, s=size, dim=(0, 1))
        valid = wrapped[: size[0] - kernel + 1, : size[1] - kernel + 1].permute(2, 3, 0, 1)
        return valid.contiguous(memory_format=torch.channels_last) + self.bias[:, None, None]
