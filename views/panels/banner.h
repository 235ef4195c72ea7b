#pragma once

#include "views/document/document.h"

#include <QFrame>

class QLabel;
class QToolButton;

// Shows the document's latest announcement until it is closed or outdated.
namespace dg {

class Banner : public QFrame {
    Q_OBJECT
public:
    explicit Banner(Document& document);

private:
    void present(const Message& message);

    QLabel* m_text;
    QToolButton* m_pin;
    std::string m_node;
};

} // namespace dg
