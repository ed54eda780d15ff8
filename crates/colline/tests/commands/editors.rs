//! `lsp` and `mcp` on the wire. `checks/editors/` tries each feature with real clients.

use serde_json::{Value, json};

use crate::support::{colline, folder_of};

const TABLES: &str = "create table customers (id int primary key, credit int, region text);
    create table orders (id int primary key, customer_id int, total int);
    create table lines (order_id int, units int);
    create view per_order as select order_id, sum(units) as units from lines group by 1";

fn framed(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

fn request(id: u32, method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
}

fn of_id(messages: &[Value], id: u32) -> &Value {
    messages.iter().find(|message| message["id"] == id).unwrap_or_else(|| panic!("no answer to {id} in {messages:?}"))
}

fn errors_of_no_request(messages: &[Value]) -> Vec<&Value> {
    let errors = messages.iter().filter(|message| message["id"].is_null() && message["error"].is_object());
    errors.map(|message| &message["error"]["code"]).collect()
}

#[test]
fn the_language_server_answers_bad_messages_and_goes_on() {
    let folder = folder_of(&[("tables.sql", TABLES)]);
    let search = |id| framed(&request(id, "workspace/symbol", json!({"query": "credit"})));
    let input = [
        search(1),
        framed(&request(2, "initialize", json!({"capabilities": {}}))),
        framed("{not json"),
        "Content-Length: many\r\n\r\n{}".into(),
        "Content-Length: 99999999999999\r\n\r\n".into(),
        framed("[1]"),
        framed(r#"{"id": 3, "method": 7}"#),
        framed(&request(4, "textDocument/hover", json!({"textDocument": 1}))),
        framed(&request(5, "textDocument/unheardOf", json!({}))),
        framed(r#"{"method": "textDocument/didOpen", "params": 1}"#),
        framed(&request(6, "colline/panic", json!({}))),
        search(7),
        framed(&request(8, "shutdown", Value::Null)),
        search(9),
        framed(r#"{"method": "exit"}"#),
    ];
    let run = colline(folder.path(), "lsp", &input.concat());
    let bodies = run.out.split("Content-Length: ").filter_map(|message| message.split_once("\r\n\r\n"));
    let messages: Vec<Value> = bodies.map(|(_, body)| serde_json::from_str(body).unwrap()).collect();

    assert_eq!(run.code, 0, "{}", run.err);
    assert_eq!(errors_of_no_request(&messages), [-32700, -32600, -32600, -32600]);
    let panic = if cfg!(debug_assertions) { -32603 } else { -32601 };
    for (id, code) in [(1, -32002), (3, -32600), (4, -32602), (5, -32601), (6, panic), (9, -32600)] {
        assert_eq!(of_id(&messages, id)["error"]["code"], code, "{id}");
    }
    assert_eq!(of_id(&messages, 7)["result"][0]["name"], "credit");
}

/// The answers to these lines, after the opening of a session.
fn mcp(lines: &[String]) -> Vec<Value> {
    let folder = folder_of(&[("tables.sql", TABLES)]);
    let client =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let opening = [
        request(0, "initialize", client),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string(),
    ];
    let run = colline(folder.path(), "mcp --dialect postgres", &([&opening, lines].concat().join("\n") + "\n"));
    assert_eq!(run.code, 0, "{}", run.err);
    run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn call(id: u32, tool: &str, arguments: Value) -> String {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

#[test]
fn the_agents_server_answers_bad_messages_and_goes_on() {
    let messages = mcp(&[
        "{not json".into(),
        "[1]".into(),
        r#"{"jsonrpc": "2.0", "id": 1, "method": 7}"#.into(),
        call(2, "panic", json!({})),
        call(3, "impact", json!({"name": 1})),
        call(4, "check", json!({"revision": "HEAD:../elsewhere"})),
        call(5, "describe", json!({"name": "orders"})),
    ]);
    assert_eq!(errors_of_no_request(&messages), [-32700, -32600]);
    assert_eq!(of_id(&messages, 1)["error"]["code"], -32600);
    assert_eq!(of_id(&messages, 2)["error"]["code"], if cfg!(debug_assertions) { -32603 } else { -32602 });
    for (id, cause) in [(3, "the argument name is wrong"), (4, "with no path")] {
        let result = &of_id(&messages, id)["result"];
        assert!(
            result["isError"] == true && result["structuredContent"]["data"]["error"].as_str().unwrap().contains(cause)
        );
    }
    assert_eq!(of_id(&messages, 5)["result"]["structuredContent"]["total"], 3);
}

#[test]
fn a_join_that_multiplies_a_sum_is_found_and_no_other() {
    let cases = [
        ("select sum(o.total) from orders o join lines l on l.order_id = o.id", true),
        ("select sum(l.units) from orders o join lines l on l.order_id = o.id", false),
        ("select sum(l.units * o.total) from orders o join lines l on l.order_id = o.id", false),
        ("select count(distinct o.id), max(o.total) from orders o join lines l on l.order_id = o.id", false),
        ("select sum(case when l.units > 1 then o.total end) from orders o join lines l on l.order_id = o.id", true),
        ("select sum(o.total) from orders o join per_order p on p.order_id = o.id", false),
        (
            "select sum(o.total) from orders o join (select order_id from lines group by 1) p on p.order_id = o.id",
            false,
        ),
        ("select sum(total) from orders, (select max(units) from lines) m", false),
        ("select sum(total) from orders, lines", true),
        (
            "with j as (select c.*, total from customers c left join orders on customer_id = c.id) select avg(credit) from j",
            true,
        ),
        (
            "select sum(credit) from (select distinct c.id, credit from customers c join orders on customer_id = c.id) j",
            false,
        ),
        ("select sum(total) from public.orders o join customers c on c.id = o.customer_id", false),
    ];
    let calls: Vec<String> =
        cases.iter().zip(1..).map(|((sql, _), id)| call(id, "check_sql", json!({"sql": sql}))).collect();
    let messages = mcp(&calls);
    for ((sql, is_multiplied), id) in cases.into_iter().zip(1..) {
        let items = &of_id(&messages, id)["result"]["structuredContent"]["data"]["items"];
        let expected = if is_multiplied { json!("repeated-rows") } else { Value::Null };
        assert_eq!(items[0]["fault"], expected, "{sql}: {items}");
    }
}
