//! The text form of shader attributes: what it reads, what it prints, and what it refuses.

use gisel::shader::{Builtin, EntryPoint, Port, Resource, ResourceKind, Storage, WaveSize};
use gisel::{Module, Result, Type, Vocabulary, text};

/// A module whose one variable, `@x`, has `pairs`.
fn source(pairs: &str) -> String {
    format!("gmir {}\nvariable @x {pairs} = i32, \"\"\n", text::VERSION)
}

fn parse(pairs: &str) -> Result<Module> {
    text::parse(source(pairs).as_bytes(), &Vocabulary::default())
}

fn printed(pairs: &str) -> String {
    text::print(&parse(pairs).unwrap(), &Vocabulary::default())
}

#[test]
fn every_attribute_prints_as_it_was_read() {
    let rows = [
        r#""stage"="compute" "threads"="8,4,1" "wave_size"="8,64,32" "reconvergence"="maximal""#,
        r#""stage"="kernel" "threads_hint"="2,1,1" "wave_size"="16" "vector_hint"="<4 x i32>""#,
        r#""stage"="fragment" "convergence"="unknown""#,
        r#""root_signature"="Version 2; RootFlags 1; RootCBV 0 1 0 0; DescriptorTable 5; UAV 8 1 2 3 4""#,
        r#""root_signature"="Version 1; RootConstants 1 2 3 4; StaticSampler 85 1 2 3 0.5 16 4 2 0.0 8.0 1 2 5 0""#,
        r#""storage"="typed" "set"="2" "binding"="3" "writable"="true" "count"="0" "signed"="true" "format"="21""#,
        r#""storage"="bytes" "binding"="0" "nonuniform"="true" "coherent"="true" "name"="data" "counter"="true""#,
        r#""addrspace"="13" "storage"="push" "packing"="hlsl""#,
        r#""storage"="input" "location"="2" "flat"="true" "packed"="false" "semantic"="COLOR1" "signed"="true""#,
        r#""storage"="output" "location"="0" "semantic"="SV_Target""#,
        r#""storage"="input" "builtin"="vertex_index""#,
        r#""handle"="dx.RawBuffer" "parameters"="1,0""#,
        r#""handle"="dx.Texture" "parameters"="""#,
        r#""cbuffer"="constants.cb" "member"="3""#,
        r#""storage"="workgroup" "binding"="1" "bank"="fast""#,
    ];
    for pairs in rows {
        assert_eq!(printed(pairs), source(pairs));
    }
}

#[test]
fn order_and_defaults_do_not_matter() {
    let given = r#""writable"="true" "count"="1" "binding"=" 4" "storage"="structured" "set"="0""#;
    assert_eq!(printed(given), source(r#""storage"="structured" "binding"="4" "writable"="true""#));
    let given = r#""builtin"="frontfacing" "storage"="input""#;
    assert_eq!(printed(given), source(r#""storage"="input" "builtin"="front_facing""#));
}

#[test]
fn pairs_become_types() {
    let shader = |pairs| parse(pairs).unwrap().symbols().next().unwrap().1.shader().clone();
    let texture = Resource::new(ResourceKind::Texture, 1, 7).writable();
    let storage = shader(r#""storage"="texture" "set"="1" "binding"="7" "writable"="true""#).storage;
    assert_eq!(storage, Some(Storage::Resource(texture)));
    let storage = shader(r#""storage"="output" "builtin"="depth""#).storage;
    assert_eq!(storage, Some(Storage::Output(Port::Builtin(Builtin::Depth))));
    let mut entry = EntryPoint::compute([8, 4, 1]);
    entry.wave_size = Some(WaveSize::exactly(32));
    assert_eq!(shader(r#""stage"="compute" "threads"="8,4,1" "wave_size"="32,0,0""#).entry, Some(entry));
}

#[test]
fn a_program_can_set_a_pair() {
    let mut module = Module::new();
    let id = Storage::Output(Port::Location { index: 0, flat: false }).declare(&mut module, "x", Type::F32).unwrap();
    module[id].set_attribute("semantic", "SV_Target2").unwrap();
    module[id].set_attribute("bank", "fast").unwrap();
    assert!(module[id].set_attribute("location", "first").is_err());
    assert_eq!(module[id].shader().semantic.as_ref().unwrap().render_target(), Some(2));
    assert_eq!(module[id].attributes().collect::<Vec<_>>(), [("bank", "fast")]);
}

#[test]
fn a_bad_value_is_an_error_at_its_pair() {
    let rows = [
        ("", r#""stage"="mesh""#),
        ("", r#""storage"="image""#),
        ("", r#""semantic"="two words""#),
        ("", r#""root_signature"="RootFlags 0""#),
        ("", r#""root_signature"="Version 2; UAV 1 0 0 0 0""#),
        (r#""stage"="compute""#, r#""threads"="8,8""#),
        (r#""stage"="compute""#, r#""threads"="8,0,1""#),
        (r#""stage"="compute""#, r#""wave_size"="8,16""#),
        (r#""stage"="kernel""#, r#""vector_hint"="i32 i32""#),
        (r#""storage"="uniform""#, r#""binding"="-1""#),
        (r#""storage"="bytes" "binding"="0""#, r#""writable"="yes""#),
        (r#""storage"="input""#, r#""builtin"="colour""#),
    ];
    for (before, pair) in rows {
        let pairs = format!("{before} {pair}");
        let error = parse(&pairs).unwrap_err();
        assert_eq!(error.message(), format!("`x` cannot have {pair}"));
        assert_eq!(error.location().offset(), source(&pairs).find(pair));
    }
}

#[test]
fn a_missing_attribute_is_an_error_at_its_symbol() {
    let rows =
        [(r#""storage"="sampler""#, "binding"), (r#""storage"="input""#, "location"), (r#""cbuffer"="c""#, "member")];
    for (pairs, key) in rows {
        let error = parse(pairs).unwrap_err();
        assert_eq!(error.message(), format!("`x` needs the attribute \"{key}\""));
        assert_eq!(error.location().offset(), source(pairs).find("@x"));
    }
}
