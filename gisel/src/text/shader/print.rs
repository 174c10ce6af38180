//! Printing shader attributes.

use super::{block, root_signature};
use crate::shader::{DepthBound, EntryPoint, Image, Port, Qualifiers, Resource, ShaderAttributes, Storage, WaveSize};

#[derive(Default)]
struct Pairs(Vec<(&'static str, String)>);

/// The keys and the values that describe `shader`.
pub fn pairs(shader: &ShaderAttributes) -> Vec<(&'static str, String)> {
    let mut pairs = Pairs::default();
    pairs.unless_default("addrspace", shader.address_space, 0);
    if let Some(entry) = shader.entry {
        pairs.entry_point(entry);
    }
    pairs.optional("root_signature", shader.root_signature.as_ref().map(root_signature::print));
    if let Some(storage) = shader.storage {
        pairs.storage(storage);
    }
    pairs.qualifiers(shader.qualifiers);
    pairs.optional("register", shader.register.map(|own| list(&[own.space, own.number])));
    pairs.unless_default("compares", shader.compares, false);
    pairs.optional("members", shader.members.as_ref().map(block::print));
    pairs.optional("packing", shader.has_hlsl_layout.then_some("hlsl"));
    pairs.unless_default("packed", shader.is_packed, true);
    pairs.optional("semantic", shader.semantic.as_ref());
    pairs.unless_default("signed", shader.is_signed, false);
    pairs.optional("name", shader.source_name.as_ref());
    pairs.unless_default("counter", shader.has_counter, false);
    if let Some(handle) = &shader.handle {
        pairs.add("handle", handle.kind.name());
        pairs.add("parameters", list(&handle.parameters));
    }
    if let Some(member) = &shader.member {
        pairs.add("cbuffer", &member.cbuffer);
        pairs.add("member", member.index);
    }
    pairs.0
}

fn list(numbers: &[u32]) -> String {
    numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}

impl Pairs {
    fn add(&mut self, key: &'static str, value: impl ToString) {
        self.0.push((key, value.to_string()));
    }

    fn optional(&mut self, key: &'static str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.add(key, value);
        }
    }

    fn unless_default<T: ToString + PartialEq>(&mut self, key: &'static str, value: T, default: T) {
        if value != default {
            self.add(key, value);
        }
    }

    fn entry_point(&mut self, entry: EntryPoint) {
        let wave_size = |size: WaveSize| match size == WaveSize::exactly(size.min) {
            true => size.min.to_string(),
            false => list(&size.numbers()),
        };
        self.add("stage", entry.stage);
        self.optional("threads", entry.threads.map(|sizes| list(&sizes)));
        self.optional("threads_hint", entry.threads_hint.map(|sizes| list(&sizes)));
        self.optional("wave_size", entry.wave_size.map(wave_size));
        self.optional("vector_hint", entry.vector_hint);
        self.optional("reconvergence", entry.maximal_reconvergence.then_some("maximal"));
        self.optional("convergence", entry.unknown_convergence.then_some("unknown"));
        self.unless_default("early_tests", entry.early_tests, false);
        self.unless_default("depth_bound", entry.depth_bound, DepthBound::Any);
        self.optional("conventions", entry.vulkan_conventions.then_some("vulkan"));
    }

    fn qualifiers(&mut self, qualifiers: Qualifiers) {
        let Qualifiers { component, blend_source, interpolation, sampling, invariant } = qualifiers;
        self.unless_default("component", component, 0);
        self.unless_default("blend_source", blend_source, 0);
        self.unless_default("interpolation", interpolation, Qualifiers::NONE.interpolation);
        self.unless_default("sampling", sampling, Qualifiers::NONE.sampling);
        self.unless_default("invariant", invariant, false);
    }

    fn image(&mut self, image: Image) {
        let Image { dimension, arrayed, multisampled, depth, combined, attachment } = image;
        self.unless_default("dimension", dimension, Image::PLANE.dimension);
        self.unless_default("arrayed", arrayed, false);
        self.unless_default("multisampled", multisampled, false);
        self.unless_default("depth", depth, false);
        self.unless_default("combined", combined, false);
        self.optional("attachment", attachment);
    }

    fn storage(&mut self, storage: Storage) {
        match storage {
            Storage::Local => self.add("storage", "local"),
            Storage::Private => self.add("storage", "private"),
            Storage::Workgroup => self.add("storage", "workgroup"),
            Storage::Push => self.add("storage", "push"),
            Storage::Resource(resource) => self.resource(resource),
            Storage::Input(port) => self.port("input", port),
            Storage::Output(port) => self.port("output", port),
        }
    }

    fn resource(&mut self, resource: Resource) {
        let Resource { kind, writable, space, binding, count, signed, nonuniform, coherent, format, write_only, image } =
            resource;
        self.add("storage", kind);
        self.unless_default("set", space, 0);
        self.add("binding", binding);
        self.unless_default("writable", writable, false);
        self.unless_default("count", count, 1);
        self.unless_default("signed", signed, false);
        self.unless_default("nonuniform", nonuniform, false);
        self.unless_default("coherent", coherent, false);
        self.unless_default("format", format, 0);
        self.unless_default("write_only", write_only, false);
        self.image(image);
    }

    fn port(&mut self, storage: &str, port: Port) {
        self.add("storage", storage);
        match port {
            Port::Builtin(builtin) => self.add("builtin", builtin.name()),
            Port::Location { index, flat } => {
                self.add("location", index);
                self.unless_default("flat", flat, false);
            }
        }
    }
}
