//! SPIR-V from real front ends. Each pipeline runs as its original modules, as our SPIR-V and as our DXIL.

#[path = "../shaders/cases.rs"]
mod cases;
#[path = "../dxil/dxc.rs"]
mod dxc;
#[path = "../tools/mod.rs"]
mod tools;

mod binding;
mod builder;
mod collection;
mod command;
mod front_ends;
mod partners;
mod run;
mod scene;
mod shaders;
mod stage;
