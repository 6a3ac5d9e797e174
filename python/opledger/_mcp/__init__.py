"""`opledger mcp`: the questions, for a coding agent. See docs/agents.md."""
