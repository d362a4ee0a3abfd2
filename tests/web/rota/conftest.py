import pytest
from web.rota.manager import OpenWeek


@pytest.fixture
def example(site):
    return OpenWeek.example(site)


@pytest.fixture
def solved(example):
    return example.do("solve")
