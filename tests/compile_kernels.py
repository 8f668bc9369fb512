"""Compile the Triton kernels to H100 machine code. That needs no GPU."""

import triton
from latentlaw.networks.kernels import gpu_rollout
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

SIZES = {"P": 16, "W": 16, "SIZE": 3 * 17 * 16}
KINDS = dict.fromkeys(gpu_rollout.SIZES, "i32") | dict.fromkeys(SIZES, "constexpr")

if __name__ == "__main__":
    for kernel in (gpu_rollout._forward, gpu_rollout._backward):
        signature = {name: KINDS.get(name, "*fp32") for name in kernel.arg_names}
        compiled = triton.compile(ASTSource(kernel, signature, SIZES), GPUTarget("cuda", 90, 32))
        assert compiled.asm["cubin"]
