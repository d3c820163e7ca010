from dataclasses import dataclass
from typing import Literal

from evalframe._wording.markup import Html

Tone = Literal["good", "bad", "caution", "plain"]


@dataclass(frozen=True)
class Conclusion:
    tone: Tone
    claim: Html
    """One sentence that can be read alone."""
    evidence: str = ""
