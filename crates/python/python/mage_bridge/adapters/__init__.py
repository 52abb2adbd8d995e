"""Adapters from other libraries' games. Each imports its library only when it is called."""
