//! Runs DXIL on the CPU, from DXC's disassembly: clang compiles the text, and the `dx.op` calls come back here.
//!
//! It shares nothing with the target. Each invocation is a thread, and a group runs at a time.

mod library;
mod metadata;
mod operations;
mod waves;

use library::Library;
use metadata::Metadata;
pub use operations::Overload;
use std::collections::HashMap;
use std::sync::Mutex;

/// The memory of one resource.
#[derive(Clone, Debug, Default)]
pub struct Buffer {
    pub space: u32,
    pub register: u32,
    /// Whether it is only a constant buffer, and so may share its register with another.
    pub is_pushed: bool,
    pub bytes: Vec<u8>,
    /// The hidden counter of a structured buffer.
    pub counter: u32,
    /// The texels in a row of a texture.
    pub width: u32,
}

/// The bits of each component of a stage's inputs or outputs, by element and column.
pub type Ports = HashMap<(u64, u64), u64>;

pub struct Shader {
    library: Library,
    metadata: Metadata,
}

/// What an operation may look at.
struct Invocation<'a> {
    metadata: &'a Metadata,
    buffers: &'a Mutex<&'a mut [Buffer]>,
    waves: &'a waves::Group,
    group: [u32; 3],
    index: u32,
    inputs: &'a Ports,
    /// `None` once the pixel is discarded.
    outputs: Option<Ports>,
}

impl Shader {
    pub fn load(disassembly: &str) -> Shader {
        Shader { library: Library::build(disassembly), metadata: Metadata::parse(disassembly) }
    }

    fn group(&self, group: [u32; 3], buffers: &mut [Buffer], inputs: &Ports) -> Option<Ports> {
        let count = self.metadata.threads.iter().product();
        let buffers = &Mutex::new(buffers);
        let waves = &waves::Group::new(count as usize);
        let run = |index| {
            let metadata = &self.metadata;
            let outputs = Some(Ports::new());
            let mut invocation = Invocation { metadata, buffers, waves, group, index, inputs, outputs };
            self.library.run(&mut invocation);
            waves.leave();
            invocation.outputs
        };
        if count == 1 {
            return run(0);
        }
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || run(index))).collect();
            threads.into_iter().fold(None, |_, thread| thread.join().unwrap())
        })
    }

    pub fn dispatch(&self, [x, y, z]: [u32; 3], buffers: &mut [Buffer]) {
        for index in 0..x * y * z {
            self.group([index % x, index / x % y, index / x / y], buffers, &Ports::new());
        }
    }

    /// The outputs of one vertex or pixel.
    pub fn shade(&self, inputs: &Ports, buffers: &mut [Buffer]) -> Option<Ports> {
        self.group([0; 3], buffers, inputs)
    }
}
