//! The plugins of a command that another crate builds.

use gisel::Plugin;
use gisel_x86_64::machine::Row;

/// The plugins of each of gisel's targets, for [`main_with`](crate::main_with). A later plugin's rules come first.
#[derive(Clone, Default)]
pub struct Plugins {
    pub(crate) x86_64: Vec<Plugin<Row>>,
    pub(crate) vulkan: Vec<Plugin>,
    pub(crate) opencl: Vec<Plugin>,
    pub(crate) dxil: Vec<Plugin>,
}

impl Plugins {
    /// No plugins.
    pub fn new() -> Plugins {
        Plugins::default()
    }

    /// Adds `plugin` to every target, which suits one that has no selector rules.
    pub fn for_all(self, plugin: Plugin) -> Plugins {
        self.for_x86_64(plugin).for_vulkan(plugin).for_opencl(plugin).for_dxil(plugin)
    }

    /// Adds `plugin` to x86-64.
    pub fn for_x86_64(mut self, plugin: impl Into<Plugin<Row>>) -> Plugins {
        self.x86_64.push(plugin.into());
        self
    }

    /// Adds `plugin` to SPIR-V for Vulkan.
    pub fn for_vulkan(mut self, plugin: Plugin) -> Plugins {
        self.vulkan.push(plugin);
        self
    }

    /// Adds `plugin` to SPIR-V for OpenCL.
    pub fn for_opencl(mut self, plugin: Plugin) -> Plugins {
        self.opencl.push(plugin);
        self
    }

    /// Adds `plugin` to DXIL.
    pub fn for_dxil(mut self, plugin: Plugin) -> Plugins {
        self.dxil.push(plugin);
        self
    }
}
