//! The kinds of node that debug information consists of: the code of each in bitcode, its name in text, and its fields
//! in the order of its record. The first field of a record holds marks, and has no name.

#![allow(non_upper_case_globals)]

pub struct Kind {
    pub code: u32,
    pub name: &'static str,
    pub fields: &'static [&'static str],
}

macro_rules! kinds {
    ($($module:ident: $name:ident = $code:literal { $($field:ident)* })*) => {
        $(
            // Every field is listed for its position, and not all of them are read.
            #[allow(dead_code)]
            pub mod $module {
                pub const CODE: u32 = $code;
                kinds!(@positions 1; $($field)*);
            }
        )*

        pub const KINDS: &[Kind] =
            &[$(Kind { code: $code, name: stringify!($name), fields: &["", $(stringify!($field)),*] }),*];
    };
    (@positions $next:expr;) => {};
    (@positions $next:expr; $first:ident $($rest:ident)*) => {
        pub const $first: usize = $next;
        kinds!(@positions $first + 1; $($rest)*);
    };
}

kinds! {
    location: DILocation = 7 { line column scope inlinedAt }
    subrange: DISubrange = 13 { count lowerBound upperBound stride }
    enumerator: DIEnumerator = 14 { width name value }
    basic: DIBasicType = 15 { tag name size align encoding flags }
    file: DIFile = 16 { filename directory checksumkind checksum }
    derived: DIDerivedType = 17 {
        tag name file line scope baseType size align offset flags extraData dwarfAddressSpace
    }
    composite: DICompositeType = 18 {
        tag name file line scope baseType size align offset flags elements runtimeLang vtableHolder templateParams
        identifier discriminator
    }
    subroutine: DISubroutineType = 19 { flags types cc }
    unit: DICompileUnit = 20 {
        language file producer isOptimized flags runtimeVersion splitDebugFilename emissionKind enums retainedTypes
        subprograms globals imports
    }
    subprogram: DISubprogram = 21 {
        scope name linkageName file line r#type scopeLine containingType spFlags virtualIndex flags unit templateParams
        declaration retainedNodes
    }
    block: DILexicalBlock = 22 { scope file line column }
    block_file: DILexicalBlockFile = 23 { scope file }
    namespace: DINamespace = 24 { scope name }
    template_type: DITemplateTypeParameter = 25 { name r#type defaulted }
    template_value: DITemplateValueParameter = 26 { tag name r#type defaulted value }
    global: DIGlobalVariable = 27 {
        scope name linkageName file line r#type isLocal isDefinition declaration templateParams align
    }
    local: DILocalVariable = 28 { scope name file line r#type arg flags align }
    expression: DIExpression = 29 {}
    import: DIImportedEntity = 31 { tag scope entity line name file }
    module: DIModule = 32 { file scope name }
    global_expression: DIGlobalVariableExpression = 37 { var expr }
    label: DILabel = 40 { scope name file line }
    assignment: DIAssignID = 47 {}
}

/// The list of the operands of an expression, whose fields are numbers of nodes and start at once.
pub const ARGUMENT_LIST: u32 = 46;

/// The marks that say that the size and the offset of a type are nodes, as they are since LLVM 21.
pub const SIZE_IS_NODE: u64 = 1 << 1;
pub const COMPOSITE_SIZE_IS_NODE: u64 = 1 << 2;
/// The mark of an enumerator that is unsigned, and of a namespace that is inline.
pub const IS_UNSIGNED: u64 = 1 << 1;
pub const EXPORTS_SYMBOLS: u64 = 1 << 1;

pub const MD5: u64 = 1;
/// The emission kind of a unit that only holds the positions for other purposes.
pub const NO_DEBUG: u64 = 0;

macro_rules! flags {
    ($(#[$doc:meta])* $module:ident { $($name:ident = $value:expr),* $(,)? }) => {
        $(#[$doc])*
        pub mod $module {
            $(pub const $name: u64 = $value;)*
            pub const NAMES: &[(&str, u64)] = &[$((stringify!($name), $name)),*];
        }
    };
}

flags! {
    /// The flags that DWARF has a way to show, by what follows `DIFlag`.
    flag {
        Private = 1, Protected = 2, Public = 3, FwdDecl = 1 << 2, Virtual = 1 << 5, Artificial = 1 << 6,
        Explicit = 1 << 7, Prototyped = 1 << 8, Vector = 1 << 11, StaticMember = 1 << 12, LValueReference = 1 << 13,
        RValueReference = 1 << 14, ExportSymbols = 1 << 15, BitField = 1 << 19, NoReturn = 1 << 20,
        TypePassByValue = 1 << 22, TypePassByReference = 1 << 23, EnumClass = 1 << 24, BigEndian = 1 << 27,
        IndirectVirtualBase = FwdDecl | Virtual,
    }
}

flags! {
    /// The same for subprograms, by what follows `DISPFlag`.
    subprogram_flag {
        Virtual = 1, PureVirtual = 2, LocalToUnit = 1 << 2, Definition = 1 << 3, MainSubprogram = 1 << 8, Deleted = 1 << 9,
    }
}

flags! {
    /// The operations of expressions that only LLVM has, by what follows `DW_OP_LLVM_`.
    operation {
        fragment = 0x1000, convert = 0x1001, tag_offset = 0x1002, entry_value = 0x1003, implicit_pointer = 0x1004,
        arg = 0x1005, extract_bits_sext = 0x1006, extract_bits_zext = 0x1007,
    }
}
