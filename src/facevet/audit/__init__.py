"""Finding what would flatter a figure: leaks between splits, contradictory labels, shortcuts."""

from facevet.audit.auditing import Audit, audit
from facevet.audit.findings import Finding
from facevet.audit.grouping import group_copies
from facevet.audit.leaks import refuse_leaks

__all__ = ["Audit", "Finding", "audit", "group_copies", "refuse_leaks"]
