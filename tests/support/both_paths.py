"""Puts a statement to a server with an index and to one without."""


class BothPaths:
    def __init__(self, programs):
        self.programs = programs
        index = programs.home / "index"
        self.built = programs.data("index", "--index-dir", index)
        self.indexed = programs.serve("--index-dir", index, "--hunt-id", "indexed")
        self.plain = programs.serve()
        self.compare("SELECT 1")

    def compare(self, statement):
        """The reply of both, or None if the plain path fails."""
        expected, found = (
            client.result("sql_query", {"statement": statement})["structuredContent"]
            for client in (self.plain, self.indexed)
        )
        if "error" in expected:
            return None
        for field in ("error", "columns", "rows", "truncated", "warnings"):
            assert found.get(field) == expected.get(field), statement
        return found

    def paths(self):
        records = self.programs.records("indexed")
        return [record["answered_from"] for record in records if "answered_from" in record]

    def path_of(self, statement):
        assert self.compare(statement)["rows"], statement
        return self.paths()[-1]
