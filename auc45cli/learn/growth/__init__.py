"""Growing trees, on the real rows or on a teacher's."""
