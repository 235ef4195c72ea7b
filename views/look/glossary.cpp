#include "views/look/glossary.h"

#include "views/look/resources.h"

#include <QHash>
#include <QTextDocument>

namespace dg {

QString meaningOf(const QString& term) {
    static const auto meanings = [] {
        QHash<QString, QString> all;
        QFile page(manualPage("docs/glossary.md"));
        for (page.open(QIODevice::ReadOnly); page.isOpen() && !page.atEnd();)
            if (const QStringList cells = QString(page.readLine()).remove('`').split('|'); cells.size() == 4)
                for (const QString& name : cells[1].split(','))
                    all[name.trimmed().toLower()] = Qt::convertFromPlainText(cells[2].trimmed(), Qt::WhiteSpaceNormal);
        return all;
    }();
    return meanings.value(term.toLower());
}

} // namespace dg
