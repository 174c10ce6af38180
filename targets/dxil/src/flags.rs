//! What a shader asks of the device. The validator wants exactly the flags that the code needs.

bitflags::bitflags! {
    /// The bits are those of the metadata.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub struct ShaderFlags: u64 {
        const DOUBLES = 1 << 2;
        const EARLY_TESTS = 1 << 3;
        const RAW_BUFFERS = 1 << 4;
        const USES_16_BIT = 1 << 5;
        /// Division, `Fma` and conversions to and from integers, on f64.
        const DOUBLE_EXTENSIONS = 1 << 6;
        /// A vertex shader picks the layer or the viewport.
        const VERTEX_LAYERS = 1 << 9;
        const INNER_COVERAGE = 1 << 10;
        const STENCIL_REF = 1 << 11;
        /// The status of a load is read, or a level of detail is clamped.
        const TILED_RESOURCES = 1 << 12;
        /// Loads of several lanes from a writable typed resource.
        const TYPED_LOADS = 1 << 13;
        /// More than eight writable resources.
        const MANY_UAVS = 1 << 15;
        const VERTEX_UAVS = 1 << 16;
        const WAVES = 1 << 19;
        const INT64 = 1 << 20;
        const VIEW_ID = 1 << 21;
        const BARYCENTRICS = 1 << 22;
        const NATIVE_16_BIT = 1 << 23;
        const SHADING_RATE = 1 << 24;
        const TYPED_ATOMIC_64 = 1 << 27;
        const SHARED_ATOMIC_64 = 1 << 28;
        const ADVANCED_TEXTURES = 1 << 34;
        const WRITABLE_SAMPLES = 1 << 35;
        /// Depths are compared with a bias or with gradients.
        const COMPARED_DETAIL = 1 << 37;
    }
}

impl ShaderFlags {
    /// The same demands, as the part SFI0 numbers them.
    pub fn to_feature_info(self) -> u64 {
        let positions = [
            (ShaderFlags::DOUBLES, 0),
            (ShaderFlags::VERTEX_UAVS, 2),
            (ShaderFlags::MANY_UAVS, 3),
            (ShaderFlags::DOUBLE_EXTENSIONS, 5),
            (ShaderFlags::TILED_RESOURCES, 8),
            (ShaderFlags::TYPED_LOADS, 11),
            (ShaderFlags::WAVES, 14),
            (ShaderFlags::INT64, 15),
            (ShaderFlags::USES_16_BIT, 18),
            (ShaderFlags::TYPED_ATOMIC_64, 22),
            (ShaderFlags::SHARED_ATOMIC_64, 23),
            (ShaderFlags::STENCIL_REF, 9),
            (ShaderFlags::INNER_COVERAGE, 10),
            (ShaderFlags::VERTEX_LAYERS, 13),
            (ShaderFlags::VIEW_ID, 16),
            (ShaderFlags::BARYCENTRICS, 17),
            (ShaderFlags::SHADING_RATE, 19),
            (ShaderFlags::ADVANCED_TEXTURES, 29),
            (ShaderFlags::WRITABLE_SAMPLES, 30),
            (ShaderFlags::COMPARED_DETAIL, 31),
        ];
        positions.into_iter().filter(|row| self.contains(row.0)).map(|row| 1u64 << row.1).sum()
    }
}
