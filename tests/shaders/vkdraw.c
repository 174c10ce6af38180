/* vkdraw: draw triangles with the entry points `vertex` and `fragment`.
 *
 *   vkdraw vertex.spv fragment.spv VERTICES UNIFORMS TEXELS PIXELS
 *
 * A vertex is two attributes of two floats each. Set 0 has the uniform buffer,
 * a 4 by 4 texture and a nearest sampler, in that order. PIXELS gets the 16 by
 * 16 target, which starts as -1. Texels and pixels are four floats each. The
 * one instance has the number 5, and clockwise triangles face the front.
 *
 * Build: cc -o vkdraw vkdraw.c -lvulkan
 */
#include "vkdevice.h"

enum { TEXTURE = 4, TARGET = 16, TEXEL = 16, VERTEX = 16, INSTANCE = 5 };
static const VkFormat format = VK_FORMAT_R32G32B32A32_SFLOAT;
static const VkImageSubresourceRange whole = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
static VkPhysicalDevice gpu;
static VkDevice dev;

struct image { VkImageView view; char *rows; size_t pitch; };

static VkBuffer load_buffer(const char *path, VkBufferUsageFlags usage, size_t *size) {
    void *data = read_file(path, size), *mapped;
    VkBuffer buffer;
    VkMemoryRequirements need;
    VK(vkCreateBuffer(dev, &(VkBufferCreateInfo){S(BUFFER_CREATE_INFO), .size = *size, .usage = usage}, NULL, &buffer));
    vkGetBufferMemoryRequirements(dev, buffer, &need);
    VK(vkBindBufferMemory(dev, buffer, host_memory(gpu, dev, need, &mapped), 0));
    memcpy(mapped, data, *size);
    return buffer;
}

static struct image make_image(VkCommandBuffer cmd, uint32_t side, VkImageUsageFlags usage) {
    VkImage image;
    VkImageCreateInfo info = {S(IMAGE_CREATE_INFO), .imageType = VK_IMAGE_TYPE_2D, .format = format,
        .extent = {side, side, 1}, .mipLevels = 1, .arrayLayers = 1, .samples = 1, .tiling = VK_IMAGE_TILING_LINEAR,
        .usage = usage, .initialLayout = VK_IMAGE_LAYOUT_PREINITIALIZED};
    VK(vkCreateImage(dev, &info, NULL, &image));
    VkMemoryRequirements need;
    VkSubresourceLayout layout;
    void *mapped;
    vkGetImageMemoryRequirements(dev, image, &need);
    VK(vkBindImageMemory(dev, image, host_memory(gpu, dev, need, &mapped), 0));
    vkGetImageSubresourceLayout(dev, image, &(VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT}, &layout);
    struct image made = {.rows = (char *)mapped + layout.offset, .pitch = layout.rowPitch};
    VkImageViewCreateInfo view = {S(IMAGE_VIEW_CREATE_INFO), .image = image, .viewType = VK_IMAGE_VIEW_TYPE_2D,
        .format = format, .subresourceRange = whole};
    VK(vkCreateImageView(dev, &view, NULL, &made.view));
    VkImageMemoryBarrier ready = {S(IMAGE_MEMORY_BARRIER), .oldLayout = info.initialLayout,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = image, .subresourceRange = whole,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &ready);
    return made;
}

static VkShaderModule load_module(const char *path) {
    VkShaderModuleCreateInfo code = {S(SHADER_MODULE_CREATE_INFO)};
    VkShaderModule module;
    code.pCode = read_file(path, &code.codeSize);
    VK(vkCreateShaderModule(dev, &code, NULL, &module));
    return module;
}

static VkPipeline make_pipeline(char **paths, VkPipelineLayout layout) {
    VkPipelineShaderStageCreateInfo stages[] = {
        {S(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_VERTEX_BIT,
         .module = load_module(paths[0]), .pName = "vertex"},
        {S(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_FRAGMENT_BIT,
         .module = load_module(paths[1]), .pName = "fragment"}};
    VkVertexInputAttributeDescription attributes[] = {{0, 0, VK_FORMAT_R32G32_SFLOAT, 0}, {1, 0, VK_FORMAT_R32G32_SFLOAT, 8}};
    VkGraphicsPipelineCreateInfo info = {S(GRAPHICS_PIPELINE_CREATE_INFO), .stageCount = 2, .pStages = stages, .layout = layout,
        .pNext = &(VkPipelineRenderingCreateInfo){S(PIPELINE_RENDERING_CREATE_INFO),
            .colorAttachmentCount = 1, .pColorAttachmentFormats = &format},
        .pVertexInputState = &(VkPipelineVertexInputStateCreateInfo){S(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
            .vertexBindingDescriptionCount = 1, .pVertexBindingDescriptions = &(VkVertexInputBindingDescription){0, VERTEX},
            .vertexAttributeDescriptionCount = 2, .pVertexAttributeDescriptions = attributes},
        .pInputAssemblyState = &(VkPipelineInputAssemblyStateCreateInfo){S(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
            .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState = &(VkPipelineViewportStateCreateInfo){S(PIPELINE_VIEWPORT_STATE_CREATE_INFO),
            .viewportCount = 1, .pViewports = &(VkViewport){0, 0, TARGET, TARGET, 0, 1},
            .scissorCount = 1, .pScissors = &(VkRect2D){.extent = {TARGET, TARGET}}},
        .pRasterizationState = &(VkPipelineRasterizationStateCreateInfo){S(PIPELINE_RASTERIZATION_STATE_CREATE_INFO),
            .frontFace = VK_FRONT_FACE_CLOCKWISE, .lineWidth = 1},
        .pMultisampleState = &(VkPipelineMultisampleStateCreateInfo){S(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
            .rasterizationSamples = 1},
        .pColorBlendState = &(VkPipelineColorBlendStateCreateInfo){S(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
            .attachmentCount = 1, .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 15}}};
    VkPipeline pipeline;
    VK(vkCreateGraphicsPipelines(dev, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}

static VkPipelineLayout bind(VkCommandBuffer cmd, VkBuffer uniforms, VkImageView texture) {
    VkDescriptorPoolSize kinds[] = {
        {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1}, {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 1}, {VK_DESCRIPTOR_TYPE_SAMPLER, 1}};
    VkDescriptorSetLayoutBinding bindings[3];
    for (int i = 0; i < 3; i++) bindings[i] = (VkDescriptorSetLayoutBinding){i, kinds[i].type, 1, VK_SHADER_STAGE_ALL_GRAPHICS};
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkDescriptorImageInfo image = {.imageView = texture, .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    VK(vkCreateSampler(dev, &(VkSamplerCreateInfo){S(SAMPLER_CREATE_INFO)}, NULL, &image.sampler));
    VK(vkCreateDescriptorSetLayout(dev, &(VkDescriptorSetLayoutCreateInfo){S(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
        .bindingCount = 3, .pBindings = bindings}, NULL, &set_layout));
    VK(vkCreateDescriptorPool(dev, &(VkDescriptorPoolCreateInfo){S(DESCRIPTOR_POOL_CREATE_INFO),
        .maxSets = 1, .poolSizeCount = 3, .pPoolSizes = kinds}, NULL, &pool));
    VK(vkAllocateDescriptorSets(dev, &(VkDescriptorSetAllocateInfo){S(DESCRIPTOR_SET_ALLOCATE_INFO),
        .descriptorPool = pool, .descriptorSetCount = 1, .pSetLayouts = &set_layout}, &set));
    for (int i = 0; i < 3; i++)
        vkUpdateDescriptorSets(dev, 1, &(VkWriteDescriptorSet){S(WRITE_DESCRIPTOR_SET), .dstSet = set, .dstBinding = i,
            .descriptorCount = 1, .descriptorType = kinds[i].type, .pImageInfo = &image,
            .pBufferInfo = &(VkDescriptorBufferInfo){uniforms, 0, VK_WHOLE_SIZE}}, 0, NULL);
    VK(vkCreatePipelineLayout(dev, &(VkPipelineLayoutCreateInfo){S(PIPELINE_LAYOUT_CREATE_INFO),
        .setLayoutCount = 1, .pSetLayouts = &set_layout}, NULL, &layout));
    vkCmdBindDescriptorSets(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, layout, 0, 1, &set, 0, NULL);
    return layout;
}

int main(int argc, char **argv) {
    if (argc != 7) DIE("usage: vkdraw vertex.spv fragment.spv VERTICES UNIFORMS TEXELS PIXELS");
    uint32_t family;
    size_t size, vertex_bytes;
    dev = open_device(VK_QUEUE_GRAPHICS_BIT, &gpu, &family);
    VkCommandBuffer cmd = begin_commands(dev, family);
    VkBuffer vertices = load_buffer(argv[3], VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, &vertex_bytes);
    VkBuffer uniforms = load_buffer(argv[4], VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, &size);
    struct image texture = make_image(cmd, TEXTURE, VK_IMAGE_USAGE_SAMPLED_BIT);
    struct image target = make_image(cmd, TARGET, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
    const char *texels = read_file(argv[5], &size);
    if (size != TEXTURE * TEXTURE * TEXEL) DIE("%s has the wrong size", argv[5]);
    for (int y = 0; y < TEXTURE; y++) memcpy(texture.rows + y * texture.pitch, texels + y * TEXTURE * TEXEL, TEXTURE * TEXEL);

    VkRenderingAttachmentInfo colour = {S(RENDERING_ATTACHMENT_INFO), .imageView = target.view,
        .imageLayout = VK_IMAGE_LAYOUT_GENERAL, .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR, .clearValue = {{{-1, -1, -1, -1}}}};
    vkCmdBeginRendering(cmd, &(VkRenderingInfo){S(RENDERING_INFO), .renderArea.extent = {TARGET, TARGET}, .layerCount = 1,
        .colorAttachmentCount = 1, .pColorAttachments = &colour});
    vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, make_pipeline(argv + 1, bind(cmd, uniforms, texture.view)));
    vkCmdBindVertexBuffers(cmd, 0, 1, &vertices, &(VkDeviceSize){0});
    vkCmdDraw(cmd, vertex_bytes / VERTEX, 1, 0, INSTANCE);
    vkCmdEndRendering(cmd);
    run_commands(dev, family, cmd);

    FILE *pixels = fopen(argv[6], "wb");
    for (int y = 0; y < TARGET; y++)
        if (!pixels || fwrite(target.rows + y * target.pitch, TEXEL, TARGET, pixels) != TARGET) DIE("cannot write %s", argv[6]);
    _Exit(fclose(pixels) != 0); /* no teardown: exit handlers would race the driver's threads */
}
