package search

import "testing"

func TestAMixedCatalogIsSearchedInEachAuthorsLanguage(t *testing.T) {
	files := sampleTree()
	for id, description := range map[string]string{
		"ru/a": "Создание отчётов о продажах для руководителя.",
		"ru/b": "Проверка договоров с поставщиками и поиск рисков.",
		"ru/c": "Подготовка командировки: билеты, гостиница и суточные.",
		"ru/d": "Ответы на жалобы клиентов в службе поддержки.",
		"ru/e": "Развёртывание сервисов в тестовой среде.",
		"ar/a": "إنشاء التقارير المالية الشهرية.",
		"ar/b": "مراجعة العقود مع الموردين.",
		"de/a": "Erstellt Rechnungen für Kunden und prüft die Steuern.",
		"de/b": "Hilft bei der Reisekostenabrechnung nach einer Dienstreise.",
		"fr/a": "Rédige les contrats de travail pour les nouveaux employés.",
		"es/a": "Prepara las facturas de los proveedores para su aprobación.",
		"it/a": "Organizza le riunioni con i fornitori e prepara gli inviti.",
		"pt/a": "Gera os relatórios de despesas para as equipas.",
		"nl/a": "Maakt de offertes voor een nieuwe klant.",
		"en/a": "Build a Node.js server.",
		"en/b": "Write a blameless postmortem.",
		"en/c": "Use the effect of light in a photo.",
	} {
		files.add(id, description, description)
	}
	files.add("en/d", "Write React components.", "Clean up in useEffect.")
	view, engine := files.view(t), New(Options{})
	for query, want := range map[string]string{
		"отчёты": "ru/a", "создать отчет по продажам": "ru/a", "проверить договор поставщика": "ru/b", "оформить командировку": "ru/c", "проверь": "ru/b", "подготовь": "ru/c",
		"клиент жалуется в поддержку": "ru/d", "развернуть сервис на тестовую среду": "ru/e",
		"تقارير": "ar/a", "عقود الموردين": "ar/b",
		"Kundenrechnung": "de/a", "Rechnung für einen Kunden erstellen": "de/a", "Abrechnung": "de/b",
		"rédiger un contrat pour une employée": "fr/a", "aprobar la factura de un proveedor": "es/a", "organizzare una riunione": "it/a",
		"relatório de despesa": "pt/a", "offerte voor klanten": "nl/a",
		"nodejs": "en/a", "node": "en/a", "post mortem": "en/b", "useEffect": "en/d",
	} {
		result, err := engine.Search(t.Context(), view, Query{Text: query})
		if err != nil || len(result.Hits) == 0 || result.Hits[0].Skill.ID != want {
			t.Errorf("%q should find %s first: %d hits, %v", query, want, len(result.Hits), err)
		}
	}
	for _, query := range []string{"отчёты", "تقارير", "Kundenrechnung", "nodejs", "post mortem"} {
		if result, err := engine.Search(t.Context(), view, Query{Text: query}); err != nil || result.Missed() {
			t.Errorf("%q is called a weak match: %v", query, err)
		}
	}
}
