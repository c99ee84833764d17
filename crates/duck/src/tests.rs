//! The oracle is DuckDB's own cast to text, so that only the reading of text is taken on trust.

use std::sync::Arc;

use super::*;

fn connect() -> Connection {
    Database::open(&[]).unwrap().connect().unwrap()
}

fn oracle(sql: &str) -> Vec<Vec<Option<String>>> {
    let as_text = format!("SELECT COLUMNS(*)::VARCHAR FROM ({sql})");
    connect().query_text(&as_text, &[]).unwrap()
}

#[test]
fn every_type_reads_as_the_oracle_reads_it() {
    // A zoned timestamp's text depends on the session's time zone, which a lone value lacks.
    let sql = "SELECT COLUMNS(lambda name: name NOT LIKE '%timestamp%tz%') FROM test_all_types()";
    assert_eq!(connect().query_text(sql, &[]).unwrap(), oracle(sql));
}

static FUNCTIONS: [ScalarFunction; 2] = [
    ScalarFunction {
        name: "echo",
        parameters: &["value"],
        optional: 0,
        body: Body::Text(|batch| {
            Vec::from_iter((0..batch.row_count()).map(|at| batch.text(0, at)))
        }),
    },
    ScalarFunction {
        name: "faulty",
        parameters: &["value"],
        optional: 0,
        body: Body::Boolean(|_| panic!("a bug")),
    },
];

#[test]
fn a_function_sees_its_arguments_as_text() {
    let connection = connect();
    connection.register_scalar(&FUNCTIONS[0]).unwrap();
    let sql = "SELECT echo(repeat('é', nullif(i % 9, 8))), echo([i]), echo('constant')
               FROM range(5000) t(i) WHERE i % 7 > 0";
    let expected = oracle(&sql.replace("echo", ""));
    assert_eq!(connection.query_text(sql, &[]).unwrap(), expected);
}

#[test]
fn a_panic_in_a_function_is_neither_a_lack_of_memory_nor_hidden_by_try() {
    let connection = connect();
    connection.register_scalar(&FUNCTIONS[1]).unwrap();
    let sql = "SELECT TRY(faulty(i)) FROM range(3) t(i)";
    assert_eq!(connection.execute(sql).unwrap_err().kind, ErrorKind::Fatal);
}

/// A table of one column and one chunk, which the function writes.
struct OneChunk<F>(&'static str, F);

impl<F: Fn(&mut Output) -> Result<()> + Send + Sync + 'static> Table for OneChunk<F> {
    type Plan = ();
    type Scan = std::sync::OnceLock<Result<()>>;
    type Cursor = ();

    fn columns(&self) -> Vec<(String, String)> {
        vec![("value".to_owned(), self.0.to_owned())]
    }
    fn row_count(&self) -> u64 {
        1
    }
    fn offer(&self, (): &mut (), _: &Expression) -> bool {
        false
    }
    fn start(&self, (): &(), _: &[usize]) -> Result<Self::Scan> {
        Ok(Self::Scan::new())
    }
    fn fill(&self, scan: &Self::Scan, (): &mut (), output: &mut Output) -> Result<()> {
        scan.get_or_init(|| self.1(output)).clone()
    }
    fn batch(&self, (): &()) -> u64 {
        0
    }
}

fn scan(
    type_name: &'static str,
    write: impl Fn(&mut Output) -> Result<()> + Send + Sync + 'static,
) -> Result<Vec<Vec<Option<String>>>> {
    let connection = connect();
    connection.register_table("t", Arc::new(OneChunk(type_name, write)))?;
    let rows = connection.query_text("FROM t", &[]);
    connection.execute("SELECT 'the database is usable'")?;
    rows
}

#[test]
fn a_table_gives_the_values_that_were_written() {
    let texts = [Some("twelve bytes"), None, Some("é"), Some("€ thirteen.")];
    let write = move |out: &mut Output| out.write_bytes(0, &texts.map(|it| it.map(str::as_bytes)));
    let expected = oracle("VALUES ('twelve bytes'), (NULL), ('é'), ('€ thirteen.')");
    assert_eq!(scan("VARCHAR", write).unwrap(), expected);

    for type_name in ["BOOLEAN", "SMALLINT", "INTEGER", "BIGINT"] {
        let rows = scan(type_name, |out| out.write_words(0, &[Some(-256), None]));
        let expected = oracle(&format!("VALUES ((-256)::{type_name}), (NULL)"));
        assert_eq!(rows.unwrap(), expected);
    }
}

#[test]
fn only_a_blob_takes_bytes_that_are_not_utf8() {
    let cases: [[&[u8]; 2]; 3] = [
        [b"short", b"\xff"],
        [b"", b"longer than twelve \xff"],
        [b"half of a character \xc3", b"\xa9 and its other half"],
    ];
    for values in cases {
        let write = move |out: &mut Output| out.write_bytes(0, &values.map(Some));
        assert_eq!(scan("BLOB", write).unwrap().len(), 2);
        assert!(scan("VARCHAR", write).is_err(), "{values:?}");
        let ignoring_the_error = move |out: &mut Output| write(out).or(Ok(()));
        assert!(scan("VARCHAR", ignoring_the_error).is_err(), "{values:?}");
    }
}

#[test]
fn a_failed_scan_is_a_lack_of_memory_only_if_it_says_so() {
    let panicked = scan("BIGINT", |_| panic!("a bug"));
    assert_eq!(panicked.unwrap_err().kind, ErrorKind::Other);
    let exhausted = scan("BIGINT", |_| Err(Error::too_large("no room")));
    assert_eq!(exhausted.unwrap_err().kind, ErrorKind::OutOfMemory);
}

#[test]
fn a_deadline_ends_a_statement_and_spares_the_next() {
    let connection = connect();
    let soon = std::time::Instant::now() + std::time::Duration::from_millis(50);
    let endless = "SELECT count(*) FROM range(9000000000000000000) t(i) WHERE hash(i) = 1";
    assert!(
        connection
            .until(soon, || connection.execute(endless))
            .is_err()
    );
    assert!(connection.until(soon, || Ok(())).is_err());
    assert_eq!(
        connection.query_text("SELECT 1", &[]).unwrap(),
        oracle("SELECT 1")
    );
}
