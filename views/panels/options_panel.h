#pragma once

#include "views/document/document.h"

#include <QScrollArea>

class QVBoxLayout;

// The target's options, built from its schema, and the recipe's overrides.
namespace dg {

class OptionsPanel : public QScrollArea {
    Q_OBJECT
public:
    explicit OptionsPanel(Document& document);

signals:
    /// Makes each editor show the recipe's value.
    void valuesChanged();

private:
    void refresh();
    void addOption(const OptionDef& option, QVBoxLayout& layout);
    std::string valueOf(const OptionDef& option) const;
    void choose(const OptionDef& option, const std::string& value);
    void addShape(const std::string& input, QVBoxLayout& layout);
    QWidget* makeOverrides();

    Document& m_document;
    std::string m_target;
    ModelPtr m_model;
};

} // namespace dg
