use rutile_compiler::{Compiled, Encoding, ErrorKind, Mode, Op, Request, SyntaxError, compile, stored};

fn try_compile(source: impl AsRef<[u8]>) -> Result<Compiled, SyntaxError> {
    compile(&Request::new(source.as_ref(), b"t.rb", Mode::Main { outer: &[] }))
}

fn error(source: impl AsRef<[u8]>) -> String {
    try_compile(source).err().expect("the source is refused").to_string()
}

fn method_ops(source: &str) -> Vec<Op> {
    try_compile(source).unwrap().code.body().children[0].body().ops.to_vec()
}

#[test]
fn locals_are_operands_and_tails_return() {
    let ops = method_ops("def f(n) = n < 2 ? n : n - 1");
    assert!(
        matches!(
            ops[..],
            [
                Op::LtInt { lhs: 1, .. },
                Op::Branch { .. },
                Op::Return { src: 1 },
                Op::SubInt { lhs: 1, .. },
                Op::Return { .. }
            ]
        ),
        "{ops:?}"
    );
}

#[test]
fn a_local_is_copied_when_a_later_operand_assigns_it() {
    assert!(matches!(method_ops("def f(a) = a + (a = 1)")[0], Op::Move { src: 1, .. }));
    assert!(!matches!(method_ops("def f(a) = a + g")[0], Op::Move { .. }));
}

#[test]
fn a_swap_makes_no_array() {
    assert!(!method_ops("def f(a, b) = (a, b = b, a; a)").iter().any(|op| matches!(op, Op::NewArray { .. })));
}

#[test]
fn errors_show_the_line_and_a_caret() {
    assert_eq!(
        error("a = 1\nb = 2\nbreak\nc\n"),
        "t.rb:3: syntax error found\n  1 | a = 1\n  2 | b = 2\n> 3 | break\n    | ^~~~~ Invalid break\n  4 | c\n"
    );
}

#[test]
fn long_chains_and_lists_compile() {
    for (start, link, end) in [
        ("1", "+1", ""),
        ("a", ".b", ""),
        ("a", " && a", ""),
        ("A", "::A", ""),
        ("if a\n", "elsif a\n", "end"),
        ("defined?(a", ".b", ")"),
    ] {
        assert!(try_compile([start, &link.repeat(15_000), end].concat()).is_ok(), "{link}");
    }
    for (start, item, end) in [("[", "a,", "]"), ("f(", "a,", ")"), ("x = {", "a => b,", "}"), ("\"", "#{a}", "\"")] {
        assert!(try_compile([start, &item.repeat(70_000), end].concat()).is_ok(), "{item}");
    }
}

#[test]
fn too_much_nesting_is_a_short_error() {
    for source in ["(".repeat(100_000), format!("1{}", "+1".repeat(100_000))] {
        let message = error(source);
        assert!(message.contains("nesting too deep") && message.len() < 4_000, "{message}");
    }
}

#[test]
fn too_many_locals_is_an_error() {
    assert!(error((0..70_000).map(|n| format!("a{n} = 1\n")).collect::<String>()).contains("too many local variables"));
}

#[test]
fn magic_comments_and_data_are_found() {
    let source = "#!ruby\r\n# -*- coding: binary -*-\r\n1\r\n__END__\r\nrest";
    let compiled = try_compile(source).unwrap();
    assert_eq!(compiled.code.source.encoding, Encoding::BINARY);
    assert_eq!(&source[compiled.data_offset.unwrap()..], "rest");
    assert_eq!(try_compile("# coding: nonsense").err().unwrap().kind, ErrorKind::Argument);
}

#[test]
fn stored_code_reads_back() {
    let code = compile(&Request::new(b"def f(a, k: 1.5) = [@a].map { it * a }", b"t.rb", Mode::Core)).unwrap().code;
    let decoded = stored::decode(stored::encode(&code).leak());
    let [original, copy] = [&code, &decoded].map(|code| code.body().children[0].body());
    assert_eq!(original.ops, copy.ops);
    assert_eq!(original.children[0].body().ops, copy.children[0].body().ops);
    assert_eq!(copy.params.keywords[0].name.text(), "k");
}

#[test]
fn ensure_code_grows_no_faster_than_its_source() {
    let shapes: [fn(usize) -> String; 3] = [
        |count| "begin; return if a; ensure ".repeat(count) + "b" + &"; end".repeat(count),
        |count| "begin; ".repeat(count) + &"return if a; ".repeat(count) + &"ensure b; end; ".repeat(count),
        |count| "begin; ".to_owned() + &"return if a; ".repeat(count) + "ensure " + &"b; ".repeat(count) + "end",
    ];
    for shape in shapes {
        let [small, large] = [100, 200].map(|count| method_ops(&format!("def f; {}; end", shape(count))).len());
        assert!(large < small * 21 / 10, "{small} instructions, then {large}");
    }
}

#[test]
fn unfinished_source_is_told_from_wrong_source() {
    let kind = |source: &str| try_compile(format!("{source}\n")).err().unwrap().kind;
    for source in [
        "def f",
        "if a\n  b",
        "[1,",
        "def f(a,",
        "[1",
        "f(",
        "f(1",
        "{a: 1",
        "1 +",
        "a.",
        "'a",
        "\"#{",
        "<<A\nb",
        "a do |b|",
        "=begin",
        "/a",
        "%w[a",
        "case a",
        "class A\n",
    ] {
        assert_eq!(kind(source), ErrorKind::Unfinished, "{source}");
    }
    for source in ["end", "1 1", "def f; )", "1 = 2", "a }", "[1)", "f(1]"] {
        assert_eq!(kind(source), ErrorKind::Syntax, "{source}");
    }
}
