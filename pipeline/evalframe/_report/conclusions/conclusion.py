from typing import Literal

from evalframe._records import record
from evalframe._wording.markup import Html

Tone = Literal["good", "bad", "caution", "plain"]
NOTHING = Html()


@record
class Conclusion:
    tone: Tone
    claim: Html
    """One sentence that can be read alone."""
    evidence: Html = NOTHING
    advice: Html = NOTHING
    """What to run next. It may name options, so the page, which a manager reads, leaves it out."""
