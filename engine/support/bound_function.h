#pragma once

#include <concepts>
#include <memory>
#include <utility>

// A function that can be a cache's key.
namespace dg {

template <class Signature> class BoundFunction;

/// A plain function, and optionally the parameters that it gets as its first argument. Unlike a closure it can capture
/// nothing unseen, so two that compare equal do the same. The parameters need `operator==`; default it, and no member
/// can be forgotten.
template <class Returned, class... Args> class BoundFunction<Returned(Args...)> {
    using Plain = Returned (*)(Args...);
    template <class Parameters> using Taking = Returned (*)(const Parameters&, Args...);

public:
    BoundFunction() = default;

    template <std::convertible_to<Plain> Function>
    BoundFunction(Function function) : BoundFunction(&callPlain, static_cast<Plain>(function)) {}

    template <std::equality_comparable Parameters>
    BoundFunction(std::type_identity_t<Taking<Parameters>> function, Parameters parameters)
        : m_binding(std::make_shared<const Binding<Parameters>>(function, std::move(parameters))) {}

    Returned operator()(Args... args) const { return m_binding->call(std::forward<Args>(args)...); }

    bool operator==(const BoundFunction& other) const {
        return m_binding == other.m_binding || (m_binding && other.m_binding && m_binding->equals(*other.m_binding));
    }

private:
    struct AnyBinding {
        virtual ~AnyBinding() = default;
        virtual Returned call(Args... args) const = 0;
        virtual bool equals(const AnyBinding& other) const = 0;
    };

    template <class Parameters> struct Binding final : AnyBinding {
        Binding(Taking<Parameters> function, Parameters parameters)
            : function(function), parameters(std::move(parameters)) {}

        Returned call(Args... args) const override { return function(parameters, std::forward<Args>(args)...); }

        bool equals(const AnyBinding& other) const override {
            const auto* alike = dynamic_cast<const Binding*>(&other);
            return alike && function == alike->function && parameters == alike->parameters;
        }

        Taking<Parameters> function;
        Parameters parameters;
    };

    static Returned callPlain(const Plain& function, Args... args) { return function(std::forward<Args>(args)...); }

    std::shared_ptr<const AnyBinding> m_binding;
};

} // namespace dg
