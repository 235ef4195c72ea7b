#pragma once

#include <QLayout>
#include <QPushButton>

// A button that is as large as what is laid out in it.
namespace dg {

class LaidOutButton : public QPushButton {
public:
    LaidOutButton(const QString& name, const QString& title) {
        setObjectName(name);
        setAccessibleName(title);
        setCursor(Qt::PointingHandCursor);
        setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Preferred);
    }
    QSize sizeHint() const override { return layout()->sizeHint(); }
    QSize minimumSizeHint() const override { return layout()->minimumSize(); }
};

} // namespace dg
