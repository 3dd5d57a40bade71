// Uses gocql as an application would. Arguments: the port, and a keyspace.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"
	"sync"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"github.com/apache/cassandra-gocql-driver/v2/lz4"
	"github.com/apache/cassandra-gocql-driver/v2/snappy"
)

const readings = 300

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func expect(expected, actual any) {
	if !reflect.DeepEqual(expected, actual) {
		log.Panicf("expected %v but got %v", expected, actual)
	}
}

// A protocol version of 0 leaves the choice to the driver.
func connect(version int, compressor gocql.Compressor) *gocql.Session {
	cluster := gocql.NewCluster("127.0.0.1:" + os.Args[1])
	cluster.Keyspace = os.Args[2]
	cluster.Timeout = time.Minute
	cluster.ProtoVersion = version
	cluster.Compressor = compressor
	cluster.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy())
	session, err := cluster.CreateSession()
	must(err)
	return session
}

func readsTheSchema(session *gocql.Session) {
	keyspace, err := session.KeyspaceMetadata(os.Args[2])
	must(err)
	table := keyspace.Tables["readings"]
	expect("sensor", table.PartitionKey[0].Name)
	expect("desc", table.ClusteringColumns[0].ClusteringOrder)
}

func roundTripsValues(session *gocql.Session) {
	type address struct {
		Street string `cql:"street"`
		Number int    `cql:"number"`
	}
	type person struct {
		born   time.Time
		tags   []string
		scores map[string]int
		home   address
		notice gocql.Duration
		taste  []float32
	}
	written := person{
		born:   time.UnixMilli(1700000000123).UTC(),
		tags:   []string{"a", "b"},
		scores: map[string]int{"x": 1},
		home:   address{"Elm Street", 7},
		notice: gocql.Duration{Months: 1, Days: 2, Nanoseconds: 3},
		taste:  []float32{0.5, 2},
	}
	const columns = "born, tags, scores, home, notice, taste"
	must(session.Query("INSERT INTO people (name, "+columns+") VALUES ('Zoë', ?, ?, ?, ?, ?, ?)",
		written.born, written.tags, written.scores, written.home, written.notice, written.taste).Exec())

	var read person
	must(session.Query("SELECT "+columns+" FROM people WHERE name = ?", "Zoë").
		Scan(&read.born, &read.tags, &read.scores, &read.home, &read.notice, &read.taste))
	expect(written, read)
}

func pagesThroughConcurrentWrites(session *gocql.Session) {
	var writes sync.WaitGroup
	for at := 0; at < readings; at++ {
		writes.Add(1)
		go func(at int) {
			defer writes.Done()
			must(session.Query("INSERT INTO readings (sensor, at) VALUES (1, ?)", at).Exec())
		}(at)
	}
	writes.Wait()

	rows := session.Query("SELECT at FROM readings WHERE sensor = 1").PageSize(7).Iter()
	expect(7, rows.NumRows())
	left := readings
	for at := 0; rows.Scan(&at); left-- {
		expect(left-1, at)
	}
	must(rows.Close())
	expect(0, left)
}

func appliesConditionalBatchOnce(session *gocql.Session) {
	for _, isFirst := range []bool{true, false} {
		applied, rows, err := session.Batch(gocql.LoggedBatch).
			Query("INSERT INTO readings (sensor, at) VALUES (2, ?) IF NOT EXISTS", 1).
			Query("INSERT INTO readings (sensor, at) VALUES (2, 2)").
			MapExecCAS(map[string]any{})
		must(err)
		must(rows.Close())
		expect(isFirst, applied)
	}
}

func seesAddedColumn(session *gocql.Session) {
	countColumns := func() int {
		row := map[string]any{}
		must(session.Query("SELECT * FROM readings WHERE sensor = ?", 2).MapScan(row))
		return len(row)
	}
	expect(3, countColumns())
	must(session.Query("ALTER TABLE readings ADD note text").Exec())
	expect(4, countColumns())
}

func tellsErrorsApart(session *gocql.Session) {
	var exists *gocql.RequestErrAlreadyExists
	err := session.Query("CREATE TABLE readings (k int PRIMARY KEY)").Exec()
	expect(true, errors.As(err, &exists))
	expect("readings", exists.Table)
}

func main() {
	older := connect(4, snappy.SnappyCompressor{})
	defer older.Close()
	roundTripsValues(older)

	session := connect(0, lz4.LZ4Compressor{})
	defer session.Close()
	readsTheSchema(session)
	roundTripsValues(session)
	pagesThroughConcurrentWrites(session)
	appliesConditionalBatchOnce(session)
	seesAddedColumn(session)
	tellsErrorsApart(session)
	fmt.Println("passed")
}
