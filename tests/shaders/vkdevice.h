/* What vkrun and vkdraw share: the device, its memory and its queue. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define TIMEOUT_NS 300000000000ull
#define S(name) .sType = VK_STRUCTURE_TYPE_##name
#define DIE(...) (fprintf(stderr, "error: " __VA_ARGS__), fputc('\n', stderr), _Exit(1))
#define VK(...) do { VkResult r_ = (__VA_ARGS__); \
    if (r_ != VK_SUCCESS) DIE("%.*s: VkResult %d", (int)strcspn(#__VA_ARGS__, "("), #__VA_ARGS__, r_); } while (0)

#include "read_file.h"

static VkDevice open_device(VkQueueFlags kind, VkPhysicalDevice *gpu, uint32_t *family) {
    VkInstance instance;
    VkApplicationInfo app = {S(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo ii = {S(INSTANCE_CREATE_INFO), .pApplicationInfo = &app};
    VK(vkCreateInstance(&ii, NULL, &instance));
    uint32_t count = 1;
    if (vkEnumeratePhysicalDevices(instance, &count, gpu) < 0 || !count) DIE("no Vulkan device");

    VkQueueFamilyProperties families[16];
    count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(*gpu, &count, families);
    for (*family = 0; *family < count && !(families[*family].queueFlags & kind);) ++*family;
    if (*family == count) DIE("no suitable queue");

    VkPhysicalDeviceVulkan13Features f13 = {S(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES)};
    VkPhysicalDeviceVulkan12Features f12 = {S(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), .pNext = &f13};
    VkPhysicalDeviceVulkan11Features f11 = {S(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), .pNext = &f12};
    VkPhysicalDeviceFeatures2 features = {S(PHYSICAL_DEVICE_FEATURES_2), .pNext = &f11};
    vkGetPhysicalDeviceFeatures2(*gpu, &features);
    float priority = 1;
    VkDeviceQueueCreateInfo qi = {S(DEVICE_QUEUE_CREATE_INFO), .queueFamilyIndex = *family,
        .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo di = {S(DEVICE_CREATE_INFO), .pNext = &features,
        .queueCreateInfoCount = 1, .pQueueCreateInfos = &qi};
    VkDevice dev;
    VK(vkCreateDevice(*gpu, &di, NULL, &dev));
    return dev;
}

static VkDeviceMemory host_memory(VkPhysicalDevice gpu, VkDevice dev, VkMemoryRequirements need, void **mapped) {
    VkPhysicalDeviceMemoryProperties have;
    vkGetPhysicalDeviceMemoryProperties(gpu, &have);
    const VkFlags host = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t t = 0;
    while (t < have.memoryTypeCount &&
           !((need.memoryTypeBits >> t & 1) && (have.memoryTypes[t].propertyFlags & host) == host))
        t++;
    if (t == have.memoryTypeCount) DIE("no host-visible memory");
    VkDeviceMemory memory;
    VkMemoryAllocateInfo ai = {S(MEMORY_ALLOCATE_INFO), .allocationSize = need.size, .memoryTypeIndex = t};
    VK(vkAllocateMemory(dev, &ai, NULL, &memory));
    VK(vkMapMemory(dev, memory, 0, VK_WHOLE_SIZE, 0, mapped));
    return memory;
}

static VkCommandBuffer begin_commands(VkDevice dev, uint32_t family) {
    VkCommandPool cmd_pool;
    VkCommandPoolCreateInfo cpi = {S(COMMAND_POOL_CREATE_INFO), .queueFamilyIndex = family};
    VK(vkCreateCommandPool(dev, &cpi, NULL, &cmd_pool));
    VkCommandBuffer cmd;
    VkCommandBufferAllocateInfo cai = {S(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = cmd_pool, .commandBufferCount = 1};
    VK(vkAllocateCommandBuffers(dev, &cai, &cmd));
    VkCommandBufferBeginInfo begin = {S(COMMAND_BUFFER_BEGIN_INFO)};
    VK(vkBeginCommandBuffer(cmd, &begin));
    return cmd;
}

/* Waits until the host can see what the commands wrote. */
static void run_commands(VkDevice dev, uint32_t family, VkCommandBuffer cmd) {
    VkMemoryBarrier to_host = {S(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0,
                         1, &to_host, 0, NULL, 0, NULL);
    VK(vkEndCommandBuffer(cmd));

    VkQueue queue;
    vkGetDeviceQueue(dev, family, 0, &queue);
    VkFence fence;
    VkFenceCreateInfo fi = {S(FENCE_CREATE_INFO)};
    VK(vkCreateFence(dev, &fi, NULL, &fence));
    VkSubmitInfo submit = {S(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &cmd};
    VK(vkQueueSubmit(queue, 1, &submit, fence));
    VK(vkWaitForFences(dev, 1, &fence, VK_TRUE, TIMEOUT_NS));
}
