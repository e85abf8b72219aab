"""Claims, and how they scored."""

from agentcf.ledger.audit import Audit
from agentcf.ledger.calibration import Calibration
from agentcf.ledger.claim import Claim, LedgerError, Resolution, Score
from agentcf.ledger.ledger import Ledger
from agentcf.store.claim_tables import Kind, Route

__all__ = ["Audit", "Calibration", "Claim", "Kind", "Ledger", "LedgerError", "Resolution", "Route", "Score"]
