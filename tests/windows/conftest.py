import pytest

from tests.conftest import machine_for

ON_GPU = pytest.param("native", marks=pytest.mark.gpu)


@pytest.fixture(params=["host", "emulator", ON_GPU])
def anywhere(request):
    return machine_for(request)


@pytest.fixture(params=["host", ON_GPU])
def unemulated(request):
    """For sweeps, which would compile too many kernels for the emulator."""
    return machine_for(request)
