"""Handing mapped tables to workers."""
