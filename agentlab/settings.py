"""What the loop needs to know of an Agent."""

from dataclasses import dataclass

from agentlab.guards.limits import Limits
from agentlab.output import Output
from agentlab.permissions import Approver
from agentlab.tools import Tool


@dataclass(frozen=True)
class Settings:
    tools: dict[str, Tool]
    limits: Limits
    approve: Approver | None
    output: Output | None
    recover: bool
    repair: bool
    parallel: bool

    @property
    def schemas(self) -> list[object]:
        return [*(tool.schema for tool in self.tools.values()), *([self.output.instruction] if self.output else [])]
