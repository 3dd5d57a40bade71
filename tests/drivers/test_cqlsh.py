"""Cassandra's own shell."""


def test_describe_gives_a_script_that_makes_the_same_schema(cql, cqlsh):
    cql.execute('CREATE TYPE point (x int, "Y" int)')
    cql.execute("CREATE TYPE line (ends frozen<list<point>>)")
    cql.execute("""CREATE TABLE "Shapes" (k int, c text, edge line, tags map<text, int>,
                   PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC) AND comment = 'it''s'""")
    cql.execute('CREATE INDEX ON "Shapes" (KEYS(tags))')

    script = cqlsh("DESCRIBE KEYSPACE;")
    assert f'CREATE INDEX "Shapes_tags_idx" ON {cql.keyspace}."Shapes" (keys(tags));' in script
    assert cqlsh("DESCRIBE TYPES; DESCRIBE TABLES;").split() == ["line", "point", '"Shapes"']

    cqlsh(f"DROP KEYSPACE {cql.keyspace};\n{script}")
    assert cqlsh("DESCRIBE KEYSPACE;") == script


def test_copy_to_and_from(cql, cqlsh, tmp_path):
    cql.execute("""CREATE TABLE notes (k int, c int, body text, tags set<text>, at timestamp,
                   PRIMARY KEY (k, c))""")
    insert = cql.prepare("INSERT INTO notes (k, c, body, tags, at) VALUES (?, ?, ?, ?, ?)")
    for n in range(200):
        cql.execute(insert, [n % 23, n, f'Zoë said, "{n}"', {"a", str(n)}, n * 1000])
    written = cql.execute("SELECT * FROM notes").all()

    cqlsh("COPY notes TO 'notes.csv' WITH PAGESIZE = 10;")
    assert len((tmp_path / "notes.csv").read_text().splitlines()) == 200

    cqlsh("TRUNCATE notes; COPY notes FROM 'notes.csv';")
    assert cql.execute("SELECT * FROM notes").all() == written


def test_paging(cql, cqlsh):
    cql.execute("CREATE TABLE numbers (k int, n int, PRIMARY KEY (k, n))")
    for n in range(5):
        cql.execute("INSERT INTO numbers (k, n) VALUES (0, %s)", [n])

    # As at a terminal, each empty line asks for one more page.
    shown = cqlsh("PAGING 2;\nSELECT n FROM numbers;\n\n\n", "--tty")

    pages = [page.split() for page in shown.split("---MORE---")]
    numbers = [[word for word in page[page.index("---") :] if word.isdigit()] for page in pages]
    assert numbers == [["0", "1"], ["2", "3"], ["4"]]
