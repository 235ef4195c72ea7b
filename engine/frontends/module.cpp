#include "engine/frontends/module.h"

namespace dg {

Module::Module(Path path, std::vector<std::string> methods, ReadMethod read)
    : m_path(std::move(path)), m_methods(std::move(methods)), m_read(std::move(read)) {}

ModelPtr Module::read(const std::string& method, const InputShapes& shapes) const {
    Model model = m_read(method, shapes);
    model.path = m_path;
    model.givenShapes = shapes;
    return std::make_shared<const Model>(std::move(model));
}

ModelPtr Module::recall(const Key& key) const {
    const std::lock_guard lock(m_mutex);
    const auto found = m_models.find(key);
    return found == m_models.end() ? nullptr : found->second.lock();
}

ModelPtr Module::remember(const Key& key, ModelPtr model) const {
    const std::lock_guard lock(m_mutex);
    std::erase_if(m_models, [](const auto& entry) { return entry.second.expired(); });
    // Another thread may have read it meanwhile.
    if (ModelPtr known = m_models[key].lock()) return known;
    m_models[key] = model;
    if (model->givenShapes.empty()) m_stored.push_back(model);
    return model;
}

ModelPtr Module::model(const std::string& method, const InputShapes& shapes) const {
    const Key key(method, shapes);
    if (ModelPtr known = recall(key)) return known;
    if (shapes.empty()) return remember(key, within(m_path.string(), [&] { return read(method, {}); }));
    if (model(method)->dynamicInputs.empty())
        rejectUsage("the model's shapes are fixed. Export it with dynamic_shapes, or with an example of the size that "
                    "you want");
    return remember(key, read(method, shapes));
}

ModelPtr Module::derived(const ModelPtr& base, const std::string& key, const std::function<Model()>& make) const {
    const std::lock_guard lock(m_mutex);
    std::erase_if(m_derived, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<const Model>& known = m_derived[{base.get(), key}];
    if (ModelPtr model = known.lock()) return model;
    // It keeps the base alive, whose address is in its key.
    const auto both = std::make_shared<const std::pair<ModelPtr, Model>>(base, make());
    ModelPtr model(both, &both->second);
    known = model;
    return model;
}

} // namespace dg
