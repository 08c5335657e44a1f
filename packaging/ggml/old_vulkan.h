/* What ggml uses of VK_EXT_layer_settings, for headers that predate it, such as Debian 12's. Only
 * the validation layer reads these. */
#include <vulkan/vulkan_core.h>

#if !defined(VK_EXT_layer_settings)
#include <vector>

namespace vk
{

enum class LayerSettingTypeEXT { eBool32 = 0 };

struct LayerSettingEXT {
    const char *layer, *name;
    LayerSettingTypeEXT type;
    uint32_t count;
    const void *values;
};

struct LayerSettingsCreateInfoEXT {
    uint32_t structure_type = 1000496000;
    const void *next = nullptr;
    uint32_t count;
    const LayerSettingEXT *settings;

    explicit LayerSettingsCreateInfoEXT(const std::vector<LayerSettingEXT> &all)
        : count(static_cast<uint32_t>(all.size())), settings(all.data())
    {
    }
};

} // namespace vk
#endif
