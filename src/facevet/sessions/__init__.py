"""Liveness sessions: a random challenge on top of the passive checks."""

from facevet.sessions.session import Record, Session, Step

__all__ = ["Record", "Session", "Step"]
