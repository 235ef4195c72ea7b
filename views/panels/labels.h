#pragma once

#include <QLabel>

// The kinds of label that panels share.
namespace dg {

/// Plain text that wraps.
inline QLabel* wrappingLabel(const QString& text) {
    auto* label = new QLabel(text);
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    return label;
}

inline QLabel* titleLabel(const QString& text) {
    QLabel* label = wrappingLabel(text);
    QFont bold = label->font();
    bold.setWeight(QFont::DemiBold);
    label->setFont(bold);
    return label;
}

inline QLabel* helpLabel(const QString& text) {
    QLabel* label = wrappingLabel(text);
    label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

} // namespace dg
