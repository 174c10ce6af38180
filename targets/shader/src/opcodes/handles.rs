//! Handles of resources. A handle is the address of its resource, and none of these outlives pointer recovery.
//!
//! `ty` is the symbol by which the LLVM IR reader describes a target extension type.

use gisel::{SymbolId, opcodes};

opcodes! {
    /// The opcodes of this family.
    pub static HANDLES: trait HandleOps;

    /// Resource `index` of the `count` that are bound at `binding`.
    G_HANDLE<P: Pointer + Scalar>(ty: SymbolId, set: i32, binding: i32, count: i32, index: i32, name: ptr) -> P {
        opaque,
        builder = none,
        llvm("llvm.spv.resource.handlefrombinding", "llvm.dx.resource.handlefrombinding"),
    }

    /// The same for a resource that takes the first free binding, in the order of `rank`.
    G_IMPLICIT_HANDLE<P: Pointer + Scalar>(ty: SymbolId, rank: i32, set: i32, count: i32, index: i32, name: ptr) -> P {
        opaque,
        builder = none,
        llvm("llvm.spv.resource.handlefromimplicitbinding", "llvm.dx.resource.handlefromimplicitbinding"),
    }

    /// The buffer that holds the counter of `buffer`.
    G_COUNTER_HANDLE<P: Pointer + Scalar>(ty: SymbolId, buffer: P, set: i32, binding: i32) -> P {
        opaque,
        builder = none,
        llvm = "llvm.spv.resource.counterhandlefrombinding",
    }

    /// The same for a counter that takes the first free binding.
    G_IMPLICIT_COUNTER_HANDLE<P: Pointer + Scalar>(ty: SymbolId, buffer: P, rank: i32, set: i32) -> P {
        opaque,
        builder = none,
        llvm = "llvm.spv.resource.counterhandlefromimplicitbinding",
    }

    /// Resource `index` of the array of resources whose address is `resources`.
    G_RESOURCE_AT(resources: ptr, index: i32) -> ptr { opaque }

    /// `index`, which may differ between the lanes of a wave although it picks a resource.
    G_NONUNIFORM(index: i32) -> i32 {
        eval = index,
        llvm("llvm.spv.resource.nonuniformindex", "llvm.dx.resource.nonuniformindex"),
    }

    /// The address of element `index` of a buffer. Accesses through it stay inside that element.
    G_ELEMENT_POINTER<P: Pointer + Scalar>(buffer: ptr, index: i32) -> P {
        opaque,
        llvm("llvm.spv.resource.getpointer", "llvm.dx.resource.getpointer"),
    }

    /// `address`, whose offset is no index of one array: it runs through all the fields of its object.
    G_ROAMING<P: Pointer + Scalar>(address: P) -> P { eval = address }

    /// How many elements `buffer` has, or how many bytes if it is addressed by byte.
    G_BUFFER_LENGTH(buffer: ptr) -> i32 {
        opaque,
        llvm("llvm.spv.resource.getdimensions.x", "llvm.dx.resource.getdimensions.x"),
    }

    /// Adds 1 or −1 to the counter of `buffer`, and gives the lower of its old and its new value.
    G_UPDATE_COUNTER(buffer: ptr, delta: gisel::dsl::Number) -> i32 {
        opaque, reads, writes,
        require(delta == 1 || delta == -1, "the step is 1 or -1"),
        llvm("llvm.spv.resource.updatecounter", "llvm.dx.resource.updatecounter"),
    }
}
