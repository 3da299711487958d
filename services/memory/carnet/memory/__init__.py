"""The memory service: what people tell every agent, facts and notes, a project's files, and search."""
