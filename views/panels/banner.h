#pragma once

#include "views/document/document.h"

#include <QFrame>

class QLabel;

namespace dg {

/// Shows the document's latest announcement until it is closed or outdated.
class Banner : public QFrame {
    Q_OBJECT
public:
    explicit Banner(Document& document);

private:
    void present(const Message& message);

    QLabel* m_text;
};

} // namespace dg
