/* vkpipe: run any one pipeline on lavapipe, as standard input describes it, and print all that it can have written.
 *
 *   stage BIT PATH ENTRY
 *   binding SET BINDING TYPE COUNT      Its descriptors follow, each as one of the next three.
 *   buffer FORMAT SIZE                  SIZE bytes follow the line. With a format, it is a texel buffer.
 *   image VIEW FORMAT SAMPLES COMPARES
 *   sampler COMPARES
 *   push SIZE                           SIZE bytes follow.
 *   attribute LOCATION FORMAT SIZE      The same.
 *   target FORMAT MASK                  The next colour attachment, with its write mask.
 *   dispatch X Y Z
 *   draw VERTICES INSTANCES FIRST_VERTEX FIRST_INSTANCE SAMPLES VIEW_MASK DUAL_SOURCE
 *
 * Numbers are Vulkan's. For each result it prints "SET BINDING SIZE CHANGED_WORDS", and then its bytes. A target has
 * set -1. Images are filled and read as raw memory, which only has a meaning on a driver that compresses nothing.
 *
 * Build: cc -o vkpipe vkpipe.c -lvulkan
 */
#include "../shaders/vkdevice.h"
#include <unistd.h>

enum { SIDE = 16, SETS = 8, MOST = 512, LAYERS = 3, LEVELS = 3, DEPTH_BINDING = 8, MOST_SECONDS = 30 };
static const VkFormat DEPTH_FORMAT = VK_FORMAT_D32_SFLOAT_S8_UINT;
static VkPhysicalDevice gpu;
static VkDevice dev;
static VkCommandBuffer cmd;

static struct result { int set, binding; uint32_t *now, *before; size_t size; } results[MOST];
static VkWriteDescriptorSet writes[MOST], next;
static VkDescriptorSetLayoutBinding bindings[SETS][MOST];
static VkPipelineShaderStageCreateInfo stages[2];
static VkVertexInputAttributeDescription attributes[32];
static VkVertexInputBindingDescription streams[32];
static VkAttachmentDescription attachments[MOST];
static VkImageView attachment_views[MOST];
static VkAttachmentReference inputs[MOST];
static struct { VkFormat format; VkFlags mask; } targets[8];
static int write_sets[MOST], set, has_inputs;
static uint32_t result_count, write_count, binding_counts[SETS], stage_count, attribute_count, attachment_count,
    input_count, target_count, push_size, seed = 1;
static char push[256];

static uint32_t random_word(void) { return (seed = seed * 1664525 + 1013904223) >> 8; }

static void watch(int set, int binding, void *memory, size_t size) {
    if (result_count == MOST) DIE("too many results");
    results[result_count++] = (struct result){set, binding, memory, memcpy(malloc(size), memory, size), size};
}

static VkBuffer read_buffer(size_t size, void **mapped) {
    VkBuffer buffer;
    VkMemoryRequirements need;
    VkFlags usage = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
        VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT;
    VK(vkCreateBuffer(dev, &(VkBufferCreateInfo){S(BUFFER_CREATE_INFO), .size = size, .usage = usage}, NULL, &buffer));
    vkGetBufferMemoryRequirements(dev, buffer, &need);
    VK(vkBindBufferMemory(dev, buffer, host_memory(gpu, dev, need, mapped), 0));
    if (fread(*mapped, 1, size, stdin) != size) DIE("a buffer is cut short");
    return buffer;
}

/* The 32-bit formats come in threes: unsigned, signed and float. */
static int is_float(VkFormat format) { return format == DEPTH_FORMAT || (format - VK_FORMAT_R32_UINT) % 3 == 2; }

static VkImageView make_image(VkImageViewType type, VkFormat format, int samples, VkFlags usage, int set, int binding) {
    int is_cube = type == VK_IMAGE_VIEW_TYPE_CUBE || type == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY;
    int is_line = type == VK_IMAGE_VIEW_TYPE_1D || type == VK_IMAGE_VIEW_TYPE_1D_ARRAY;
    int is_volume = type == VK_IMAGE_VIEW_TYPE_3D, is_arrayed = type >= VK_IMAGE_VIEW_TYPE_1D_ARRAY;
    int is_square = is_cube || set < 0 || usage & VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT;
    VkImageCreateInfo info = {S(IMAGE_CREATE_INFO), .flags = is_cube ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0,
        .imageType = is_line ? VK_IMAGE_TYPE_1D : is_volume ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D, .format = format,
        .extent = {SIDE, is_line ? 1 : is_square ? SIDE : 2 * SIDE, is_volume ? 4 : 1},
        .mipLevels = usage == VK_IMAGE_USAGE_SAMPLED_BIT && samples == 1 ? LEVELS : 1,
        .arrayLayers = (is_cube ? 6 : 1) * (is_arrayed ? LAYERS : 1), .samples = samples, .usage = usage};
    VkImage image;
    VkMemoryRequirements need;
    uint32_t *words;
    VK(vkCreateImage(dev, &info, NULL, &image));
    vkGetImageMemoryRequirements(dev, image, &need);
    VK(vkBindImageMemory(dev, image, host_memory(gpu, dev, need, (void **)&words), 0));
    for (size_t at = 0; at < need.size / 4; at++) {
        float real = random_word() / 16777216.0f;
        if (is_float(format)) memcpy(&words[at], &real, 4);
        else words[at] = random_word() % 200;
    }
    if (set < 0 || usage & VK_IMAGE_USAGE_STORAGE_BIT) watch(set, binding, words, need.size);
    VkFlags aspect = format == DEPTH_FORMAT ? VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
    VkImageSubresourceRange whole = {aspect, 0, info.mipLevels, 0, info.arrayLayers};
    VkImageMemoryBarrier ready = {S(IMAGE_MEMORY_BARRIER), .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = image,
        .subresourceRange = whole, .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &ready);
    VkImageView view;
    VK(vkCreateImageView(dev, &(VkImageViewCreateInfo){S(IMAGE_VIEW_CREATE_INFO), .image = image, .viewType = type,
        .format = format, .subresourceRange = whole}, NULL, &view));
    return view;
}

/* Samplers differ by their place, so that a shader that takes the wrong one is found out. */
static VkSampler make_sampler(int compares, int filters) {
    VkSamplerAddressMode mode = (next.dstBinding + next.dstArrayElement) % 3;
    VkSampler sampler;
    VK(vkCreateSampler(dev, &(VkSamplerCreateInfo){S(SAMPLER_CREATE_INFO), .magFilter = filters, .minFilter = filters,
        .mipmapMode = filters, .addressModeU = mode, .addressModeV = mode, .addressModeW = mode, .maxLod = LEVELS,
        .compareEnable = compares, .compareOp = VK_COMPARE_OP_LESS}, NULL, &sampler));
    return sampler;
}

static VkAttachmentReference attach(VkImageView view, VkFormat format, int samples) {
    int load = format == DEPTH_FORMAT ? VK_ATTACHMENT_LOAD_OP_CLEAR : VK_ATTACHMENT_LOAD_OP_LOAD;
    attachment_views[attachment_count] = view;
    attachments[attachment_count] = (VkAttachmentDescription){.format = format, .samples = samples, .loadOp = load,
        .stencilLoadOp = load, .initialLayout = VK_IMAGE_LAYOUT_GENERAL, .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    return (VkAttachmentReference){attachment_count++, VK_IMAGE_LAYOUT_GENERAL};
}

#define KEEP(type, ...) memcpy(malloc(sizeof(type)), &(type){__VA_ARGS__}, sizeof(type))

static void add_descriptor(void) {
    if (write_count == MOST) DIE("too many descriptors");
    write_sets[write_count] = set;
    writes[write_count++] = next;
    next.dstArrayElement++;
}

static void add_buffer(VkFormat format, size_t size) {
    void *mapped;
    VkBuffer buffer = read_buffer(size, &mapped);
    VkBufferView view = VK_NULL_HANDLE;
    if (format) VK(vkCreateBufferView(dev, &(VkBufferViewCreateInfo){S(BUFFER_VIEW_CREATE_INFO), .buffer = buffer,
        .format = format, .range = size}, NULL, &view));
    if (next.descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER || next.descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER)
        watch(set, next.dstBinding, mapped, size);
    next.pBufferInfo = KEEP(VkDescriptorBufferInfo, buffer, 0, size);
    next.pTexelBufferView = KEEP(VkBufferView, view);
    add_descriptor();
}

/* A view of -1 is that of an input attachment, however it is bound. */
static void add_image(int type, VkFormat format, int samples, int compares) {
    VkFlags usage = next.descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT;
    has_inputs |= type < 0;
    if (type < 0) usage |= VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT;
    VkImageView view = make_image(type < 0 ? VK_IMAGE_VIEW_TYPE_2D : type, format, samples, usage, set, next.dstBinding);
    if (next.descriptorType == VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT) inputs[input_count++] = attach(view, format, samples);
    next.pImageInfo = KEEP(VkDescriptorImageInfo, make_sampler(compares, is_float(format)), view, VK_IMAGE_LAYOUT_GENERAL);
    add_descriptor();
}

static void add_stage(VkShaderStageFlagBits stage, const char *path, const char *entry) {
    VkShaderModuleCreateInfo code = {S(SHADER_MODULE_CREATE_INFO)};
    code.pCode = read_file(path, &code.codeSize);
    stages[stage_count] = (VkPipelineShaderStageCreateInfo){S(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = stage, .pName = strdup(entry)};
    VK(vkCreateShaderModule(dev, &code, NULL, &stages[stage_count++].module));
}

static void add_attribute(uint32_t location, VkFormat format, size_t size) {
    void *mapped;
    VkBuffer buffer = read_buffer(size, &mapped);
    vkCmdBindVertexBuffers(cmd, attribute_count, 1, &buffer, &(VkDeviceSize){0});
    streams[attribute_count] = (VkVertexInputBindingDescription){attribute_count, 16};
    attributes[attribute_count] = (VkVertexInputAttributeDescription){location, attribute_count, format};
    attribute_count++;
}

static VkPipelineLayout bind(VkPipelineBindPoint point) {
    VkDescriptorPoolSize kinds[VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT + 1];
    for (int type = 0; type <= VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT; type++) kinds[type] = (VkDescriptorPoolSize){type, MOST};
    VkDescriptorSetLayout set_layouts[SETS];
    VkDescriptorSet sets[SETS];
    VkDescriptorPool pool;
    VkPipelineLayout layout;
    for (int at = 0; at < SETS; at++)
        VK(vkCreateDescriptorSetLayout(dev, &(VkDescriptorSetLayoutCreateInfo){S(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
            .bindingCount = binding_counts[at], .pBindings = bindings[at]}, NULL, &set_layouts[at]));
    VK(vkCreateDescriptorPool(dev, &(VkDescriptorPoolCreateInfo){S(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = SETS,
        .poolSizeCount = sizeof kinds / sizeof *kinds, .pPoolSizes = kinds}, NULL, &pool));
    VK(vkAllocateDescriptorSets(dev, &(VkDescriptorSetAllocateInfo){S(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorPool = pool,
        .descriptorSetCount = SETS, .pSetLayouts = set_layouts}, sets));
    for (uint32_t at = 0; at < write_count; at++) writes[at].dstSet = sets[write_sets[at]];
    vkUpdateDescriptorSets(dev, write_count, writes, 0, NULL);
    VK(vkCreatePipelineLayout(dev, &(VkPipelineLayoutCreateInfo){S(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = SETS,
        .pSetLayouts = set_layouts, .pushConstantRangeCount = 1,
        .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_ALL, 0, sizeof push}}, NULL, &layout));
    vkCmdBindDescriptorSets(cmd, point, layout, 0, SETS, sets, 0, NULL);
    vkCmdPushConstants(cmd, layout, VK_SHADER_STAGE_ALL, 0, sizeof push, push);
    return layout;
}

static void dispatch(int *groups) {
    VkPipeline pipeline;
    VK(vkCreateComputePipelines(dev, VK_NULL_HANDLE, 1, &(VkComputePipelineCreateInfo){S(COMPUTE_PIPELINE_CREATE_INFO),
        .stage = stages[0], .layout = bind(VK_PIPELINE_BIND_POINT_COMPUTE)}, NULL, &pipeline));
    vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdDispatch(cmd, groups[0], groups[1], groups[2]);
}

static VkRenderPass begin_pass(int samples, uint32_t view_mask) {
    VkAttachmentReference colours[8];
    for (uint32_t at = 0; at < target_count; at++) {
        VkFlags usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
        colours[at] = attach(make_image(VK_IMAGE_VIEW_TYPE_2D_ARRAY, targets[at].format, samples, usage, -1, at), targets[at].format, samples);
    }
    VkFlags usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    VkAttachmentReference depth = attach(make_image(VK_IMAGE_VIEW_TYPE_2D_ARRAY, DEPTH_FORMAT, samples, usage, -1, DEPTH_BINDING), DEPTH_FORMAT, samples);
    VkRenderPass pass;
    VkFramebuffer framebuffer;
    VkRenderPassMultiviewCreateInfo views = {S(RENDER_PASS_MULTIVIEW_CREATE_INFO), .subpassCount = 1, .pViewMasks = &view_mask};
    VK(vkCreateRenderPass(dev, &(VkRenderPassCreateInfo){S(RENDER_PASS_CREATE_INFO), .pNext = view_mask ? &views : NULL,
        .attachmentCount = attachment_count, .pAttachments = attachments, .subpassCount = 1,
        .pSubpasses = &(VkSubpassDescription){.inputAttachmentCount = input_count, .pInputAttachments = inputs,
            .colorAttachmentCount = target_count, .pColorAttachments = colours, .pDepthStencilAttachment = &depth}}, NULL, &pass));
    VK(vkCreateFramebuffer(dev, &(VkFramebufferCreateInfo){S(FRAMEBUFFER_CREATE_INFO), .renderPass = pass,
        .attachmentCount = attachment_count, .pAttachments = attachment_views, .width = SIDE, .height = SIDE,
        .layers = view_mask || has_inputs ? 1 : LAYERS}, NULL, &framebuffer));
    static VkClearValue clears[MOST];
    clears[depth.attachment].depthStencil.depth = 1;
    vkCmdBeginRenderPass(cmd, &(VkRenderPassBeginInfo){S(RENDER_PASS_BEGIN_INFO), .renderPass = pass, .framebuffer = framebuffer,
        .renderArea.extent = {SIDE, SIDE}, .clearValueCount = attachment_count, .pClearValues = clears}, VK_SUBPASS_CONTENTS_INLINE);
    return pass;
}

static void draw(int *counts, int samples, uint32_t view_mask, int is_dual) {
    VkPipelineColorBlendAttachmentState blends[8];
    for (uint32_t at = 0; at < target_count; at++)
        blends[at] = (VkPipelineColorBlendAttachmentState){.blendEnable = is_dual, .colorWriteMask = targets[at].mask,
            .srcColorBlendFactor = VK_BLEND_FACTOR_ONE, .dstColorBlendFactor = VK_BLEND_FACTOR_SRC1_COLOR,
            .srcAlphaBlendFactor = VK_BLEND_FACTOR_ONE, .dstAlphaBlendFactor = VK_BLEND_FACTOR_SRC1_ALPHA};
    VkStencilOpState stencil = {.passOp = VK_STENCIL_OP_REPLACE, .compareOp = VK_COMPARE_OP_ALWAYS, .writeMask = 255, .reference = 1};
    VkViewport viewports[] = {{0, 0, SIDE, SIDE, 0, 1}, {SIDE / 2, 0, SIDE / 2, SIDE, 0, 1}};
    VkRect2D scissors[] = {{.extent = {SIDE, SIDE}}, {.extent = {SIDE, SIDE}}};
    VkGraphicsPipelineCreateInfo info = {S(GRAPHICS_PIPELINE_CREATE_INFO), .stageCount = 2, .pStages = stages,
        .layout = bind(VK_PIPELINE_BIND_POINT_GRAPHICS), .renderPass = begin_pass(samples, view_mask),
        .pVertexInputState = &(VkPipelineVertexInputStateCreateInfo){S(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
            .vertexBindingDescriptionCount = attribute_count, .pVertexBindingDescriptions = streams,
            .vertexAttributeDescriptionCount = attribute_count, .pVertexAttributeDescriptions = attributes},
        .pInputAssemblyState = &(VkPipelineInputAssemblyStateCreateInfo){S(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
            .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState = &(VkPipelineViewportStateCreateInfo){S(PIPELINE_VIEWPORT_STATE_CREATE_INFO),
            .viewportCount = 2, .pViewports = viewports, .scissorCount = 2, .pScissors = scissors},
        .pRasterizationState = &(VkPipelineRasterizationStateCreateInfo){S(PIPELINE_RASTERIZATION_STATE_CREATE_INFO),
            .depthClampEnable = 1, .lineWidth = 1},
        .pMultisampleState = &(VkPipelineMultisampleStateCreateInfo){S(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
            .rasterizationSamples = samples},
        .pDepthStencilState = &(VkPipelineDepthStencilStateCreateInfo){S(PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO),
            .depthTestEnable = 1, .depthWriteEnable = 1, .depthCompareOp = VK_COMPARE_OP_ALWAYS,
            .stencilTestEnable = 1, .front = stencil, .back = stencil},
        .pColorBlendState = &(VkPipelineColorBlendStateCreateInfo){S(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
            .attachmentCount = target_count, .pAttachments = blends}};
    VkPipeline pipeline;
    VK(vkCreateGraphicsPipelines(dev, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    vkCmdDraw(cmd, counts[0], counts[1], counts[2], counts[3]);
    vkCmdEndRenderPass(cmd);
}

static void obey(const char *line) {
    int n[7];
    char path[512], entry[512];
    if (sscanf(line, "stage %d %511s %511s", n, path, entry) == 3) {
        add_stage(n[0], path, entry);
    } else if (sscanf(line, "binding %d %d %d %d", &set, n, n + 1, n + 2) == 4 && set < SETS) {
        bindings[set][binding_counts[set]++] = (VkDescriptorSetLayoutBinding){n[0], n[1], n[2], VK_SHADER_STAGE_ALL};
        next = (VkWriteDescriptorSet){S(WRITE_DESCRIPTOR_SET), .dstBinding = n[0], .descriptorCount = 1, .descriptorType = n[1]};
    } else if (sscanf(line, "buffer %d %d", n, n + 1) == 2) {
        add_buffer(n[0], n[1]);
    } else if (sscanf(line, "image %d %d %d %d", n, n + 1, n + 2, n + 3) == 4) {
        add_image(n[0], n[1], n[2], n[3]);
    } else if (sscanf(line, "sampler %d", n) == 1) {
        next.pImageInfo = KEEP(VkDescriptorImageInfo, make_sampler(n[0], 1));
        add_descriptor();
    } else if (sscanf(line, "push %u", &push_size) == 1 && push_size <= sizeof push) {
        if (fread(push, 1, push_size, stdin) != push_size) DIE("the push constants are cut short");
    } else if (sscanf(line, "attribute %d %d %d", n, n + 1, n + 2) == 3) {
        add_attribute(n[0], n[1], n[2]);
    } else if (sscanf(line, "target %d %d", n, n + 1) == 2) {
        targets[target_count].format = n[0];
        targets[target_count++].mask = n[1];
    } else if (sscanf(line, "dispatch %d %d %d", n, n + 1, n + 2) == 3) {
        dispatch(n);
    } else if (sscanf(line, "draw %d %d %d %d %d %d %d", n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6) == 7) {
        draw(n, n[4], n[5], n[6]);
    } else {
        DIE("cannot do this: %s", line);
    }
}

int main(void) {
    uint32_t family;
    alarm(MOST_SECONDS);
    dev = open_device(VK_QUEUE_GRAPHICS_BIT, &gpu, &family);
    cmd = begin_commands(dev, family);
    for (char line[2048]; fgets(line, sizeof line, stdin);) obey(line);
    run_commands(dev, family, cmd);
    for (struct result *own = results; own < results + result_count; own++) {
        size_t changed = 0;
        for (size_t at = 0; at < own->size / 4; at++) changed += own->now[at] != own->before[at];
        printf("%d %d %zu %zu\n", own->set, own->binding, own->size, changed);
        fwrite(own->now, 1, own->size, stdout);
    }
    _Exit(fflush(stdout) != 0); /* no teardown: exit handlers would race the driver's threads */
}
