import os
from typing import Any, final

VERSION: str

def run(words: list[str], embedded: bool) -> int: ...
def flags(command: str) -> str: ...
def check_model(path: str | os.PathLike[str]) -> None: ...
def is_of_many(path: str | os.PathLike[str]) -> bool: ...
def is_blank(text: str) -> bool: ...

@final
class Host:
    def __new__(cls, threads: int, parallel: int | None, card: int | None, stream: int) -> Host: ...

@final
class Graph:
    def __new__(cls, edge_index: Any, sources: int | None, nodes: int) -> Graph: ...
    def propagate(
        self,
        host: Host,
        steps: list[tuple[str, list[int], list[int], float, list[int]]],
        inputs: list[tuple[Any, bool]],
        reduce: str | None,
        seed: int,
    ) -> tuple[Any, Tape]: ...

@final
class Tape:
    def backward(self, host: Host, gradient: Any) -> list[Any]: ...
