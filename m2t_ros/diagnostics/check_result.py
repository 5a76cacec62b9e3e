"""The result of one check."""

from dataclasses import dataclass
from typing import Literal

CheckLevel = Literal["ok", "warn", "FAIL"]  # "warn": mapping works, with reduced quality


@dataclass(frozen=True)
class CheckResult:
    level: CheckLevel
    subject: str
    message: str

    def __str__(self) -> str:
        return f"{self.level:<5}{self.subject:<11}{self.message}"
